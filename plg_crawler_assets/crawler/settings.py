"""The crawler's settings, read from the environment. docs/crawler.md describes each one."""

from pydantic import Field, SecretStr

from plg_crawler_assets.settings import SettingError, SharedSettings


class CrawlerSettings(SharedSettings):
    crawler_database_url: SecretStr | None = None
    crawler_jobs_per_source: int = Field(8, ge=1, le=256)
    crawler_history_days: float = Field(90, ge=1, le=36_500)
    crawler_retry_base_seconds: float = Field(60, ge=0, le=86_400)

    def token(self) -> str:
        if self.plg_api_token is None:
            raise SettingError("PLG_API_TOKEN is not set: choose a secret for clients to send.")
        return self.plg_api_token.get_secret_value()
