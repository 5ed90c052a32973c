"""The program that `up` runs first, while it has DAGSTER_HOME to itself.

It makes the storage, which the webserver and the daemon would otherwise race to create, and ends
the runs that were cut off when the last `up` stopped.
"""

import dagster as dg

_IN_PROGRESS = [
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]


def main() -> None:
    with dg.DagsterInstance.get() as instance:
        for run in instance.get_runs(dg.RunsFilter(statuses=_IN_PROGRESS)):
            instance.report_run_failed(run, "Dagster was stopped; a later run finishes this work.")


if __name__ == "__main__":
    main()
