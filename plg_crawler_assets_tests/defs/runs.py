"""Running the jobs, and reading what they report."""

SEARCH = "sq_ranking_group"


def run_job(defs, job, instance, partition=SEARCH, **options):
    return defs.resolve_job_def(job).execute_in_process(
        partition_key=partition, instance=instance, raise_on_error=False, **options
    )


def reported(result, asset):
    (materialisation,) = result.asset_materializations_for_node(asset)
    return materialisation.metadata


def preview(metadata):
    return [record.data for record in metadata["preview"].records]


def failure_of(result):
    (event,) = result.get_step_failure_events()
    return event.step_failure_data.user_failure_data


def all_stored(instance, result):
    """Everything about the run that the UI could show."""
    return repr([instance.get_run_by_id(result.run_id), instance.all_logs(result.run_id)])
