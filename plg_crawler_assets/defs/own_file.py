"""`up --defs=FILE`: a team's own definitions, merged with ours."""

import importlib.util
import sys
import traceback
from importlib.machinery import SourceFileLoader
from pathlib import Path

import dagster as dg

from plg_crawler_assets.defs.executor import chosen_executor
from plg_crawler_assets.defs.factory import build_definitions
from plg_crawler_assets.settings import SettingError


def merged_with_ours(path: Path) -> dg.Definitions:
    """Any fault of the file's is raised as a SettingError that names the file and the line."""
    ours = build_definitions()
    try:
        theirs = _load(path)
        executor = dg.Definitions(executor=None if theirs.executor else chosen_executor())
        whole = dg.Definitions.merge(ours, theirs, executor)
        whole = dg.Definitions.merge(whole, dg.Definitions(sensors=_automation(whole)))
        dg.Definitions.validate_loadable(whole)
    except (Exception, SystemExit) as error:
        raise SettingError(f"{_place(path, error)}: {_words(error)}") from error
    return whole


def _load(path: Path) -> dg.Definitions:
    name = f"plg_defs_{path.stem}"  # so that a file called `dagster.py` hides nothing
    loader = SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_loader(name, loader)
    assert spec
    sys.path.append(str(path.parent))  # for the modules beside it
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    found = getattr(module, "defs", None)
    found = found() if callable(found) else found  # as `@dg.definitions` makes it
    if not isinstance(found, dg.Definitions):
        raise TypeError("it must set `defs` to a dagster.Definitions.")
    return found


def _automation(whole: dg.Definitions) -> list[dg.SensorDefinition]:
    """Dagster's own sensor for automation conditions would start switched off."""
    sensor_type = dg.AutomationConditionSensorDefinition
    if any(isinstance(sensor, sensor_type) for sensor in whole.sensors or ()):
        return []
    if not any(spec.automation_condition for spec in whole.resolve_all_asset_specs()):
        return []
    everything, on = dg.AssetSelection.all(), dg.DefaultSensorStatus.RUNNING
    return [sensor_type("automation_conditions", target=everything, default_status=on)]


def _place(path: Path, error: BaseException) -> str:
    """The file's last line that led to the error, if it has one."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(path)]
    if isinstance(error, SyntaxError) and error.filename == str(path):
        lines.append(error.lineno)
    return f"{path}, line {lines[-1]}" if lines else str(path)


def _words(error: BaseException) -> str:
    text = error.msg if isinstance(error, SyntaxError) else str(error)
    return f"{type(error).__name__}: {' '.join(str(text).split())}"
