"""Why a job has no samples."""

from __future__ import annotations

from poolwatch.dag.reporting.job_course import LOST, RUNNING, JobCourse
from poolwatch.dag.stored.record import Job

_BRIEF = 3  # seconds


def reason(job: Job, course: JobCourse) -> str:
    if "is_recorded" not in job:
        return "it is not in the record: `poolwatch dag submit` was not used, or its recorder has yet to see the job"
    if job.get("unwrapped"):
        return str(job["unwrapped"])
    if "samples" not in job:
        return "not tagged: the schedd has no transform, `dag submit` was not used, or the DAG assigns SUBMIT_ATTRS"
    if not course.starts and course.code is None:
        return "it has not started" if course.ended is None else "it never started"
    if course.ended is None:
        return "no samples came back yet, which can take 20 minutes"
    if course.seconds(RUNNING, LOST) < _BRIEF:
        return "no samples came back: it ended within a moment of its start, or the node has no Python 3.6"
    return (
        "no samples came back: the node has no Python 3.6, or neither chirp nor the DAG's directory,"
        " or the folder of samples was lost or could not be written"
    )
