from tests.plugins.hooks.reported_project import (
    RUN,
    SHOP,
    check_report_of_failure,
    check_report_of_success,
    collecting,
    hooks_file,
)


def test_dask_workers_report_success_and_failure(keelway, write_files, tmp_path):
    with collecting() as collector:
        project = write_files(tmp_path, SHOP | {"conf/base/hooks.yml": hooks_file(collector.url)})
        keelway(*RUN, "--runner", "DaskRunner", cwd=project)
        check_report_of_success(collector, project)
        collector.received.clear()
        keelway(
            *RUN, "--runner", "DaskRunner", "--params", "model.fail=true", cwd=project, status=1
        )
        check_report_of_failure(collector)
