"""What the live demo's UI shows. These tests share one demo and one browser."""

from playwright.sync_api import expect

from plg_crawler_assets.defs.names import STAGES


def test_the_lineage_page_opens_with_the_six_assets_in_view(page):
    page.goto("/asset-groups")
    for stage in STAGES.values():
        for asset in (stage.set_asset, stage.result_asset):
            expect(page.get_by_text(asset, exact=True).first).to_be_visible()


def test_an_assets_page_shows_its_description(page):
    page.goto("/assets/pending_create")
    expect(page.get_by_text("Rows that need a config.").first).to_be_visible()
