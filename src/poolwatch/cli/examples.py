"""What --help adds to argparse's text: the question that each command answers, and examples."""

from __future__ import annotations

QUESTIONS = {
    "jobs": {
        "why": "Why is a job held, idle or failing, and what became of it?",
        "check": "Would this submit file or DAG run?",
        "share": "Who has the pool, and when is it my turn?",
        "load": "What do my running jobs use right now?",
        "usage": "What did my finished jobs use, and what should I request?",
        "history": "Which slots did a job run on?",
        "run": "What does a command use, outside HTCondor?",
    },
    "DAGs": {
        "dag submit": "How do I measure every job of a DAG?",
        "dag record": "How do I record a DAG that is already running?",
        "dag report": "Why did my DAG fail, or take so long?",
    },
    "the pool": {
        "pool": "Which cores and GPUs are idle, and why?",
        "account": "Who used the pool, month by month?",
        "account import": "How do I add older histories to that?",
        "account copy": "How do I save it?",
        "machines": "Which execute points make jobs fail?",
        "ads show": "Who has how many jobs, of each kind?",
        "ads retire": "How do I stop hearing of a host that is gone for good?",
        "limits explain": "Why is a concurrency limit what it is?",
        "limits lmstat": "What does a licence server's report say?",
        "limits apply": "How do I hand the limits to the negotiator now?",
        "notify": "Who is due a mail about their jobs?",
        "notify account": "How do I mail last month's accounts?",
        "metrics": "What does Prometheus get?",
        "health": "Is poolwatch itself working?",
    },
}
EXAMPLES = {
    "": {
        "why": "your own jobs",
        "load -allusers": "everyone's, as for condor_q",
        "help usage": "a command's options and examples",
        "--version": "the release",
    },
    "load": {
        "load": "your own jobs",
        "load -allusers --sort idle-cores": "everyone's, the most unused cores first",
        "load --wasteful": "the pool's wasteful jobs, the worst first",
    },
    "why": {"why": "all your jobs", "why -allusers -global": "everyone's, on every schedd"},
    "check": {"check fit.sub": "what would stop its jobs; if nothing, it exits 0"},
    "share": {"share": "everyone who has jobs, and the groups", "share alice": "alice's place and priority, in words"},
    "usage": {
        "usage": "your jobs of the last 7 days",
        "usage -allusers --since 1d --by executable": "everyone's of the last day",
    },
    "history": {"history 92.0": "the slots that job 92.0 ran on"},
    "pool": {
        "pool": "what is claimed and free, and why it is free",
        "pool --by machine": "the same for each machine",
    },
    "account": {
        "account": "each owner's hours in each month",
        "account --since 2026-01 --until 2026-07 --by month,group --html use.html": "half a year, also as a page",
    },
    "account import": {"account import history.1 history.2.gz --store old.sqlite": "make a store of saved histories"},
    "account copy": {"account copy backup.sqlite": "save this host's store"},
    "account collect": {"account collect": "as root, add the newest jobs now"},
    "notify account": {"notify account leader@example.org --group physics": "mail one group's statement"},
    "machines": {"machines --since 12h": "the execute points where jobs fared worst"},
    "dag": {"dag submit workflow.dag": "run a DAG, monitored", "dag report workflow.dag": "see how it went"},
    "dag submit": {"dag submit workflow.dag -maxjobs 50": "as condor_submit_dag would, with every job monitored"},
    "dag record": {"dag record --cluster 92": "fetch the jobs of the DAG whose DAGMan was job 92"},
    "dag report": {"dag report workflow.dag --html report.html": "print the report, and write it as a page"},
    "run": {"run --output samples -- sleep 3": "sample a command into the directory samples"},
    "ads": {"ads show": "the ads that count jobs"},
    "ads show": {"ads show GpuSubmitter": "who has GPU jobs"},
    "ads retire": {"ads retire ap2.example.org": "as root on each central manager, once ap2 is gone for good"},
    "limits": {"limits explain": "how each limit was worked out"},
    "limits explain": {"limits explain scratch --since 1d": "the limit scratch, now and in the last day"},
    "limits lmstat": {"limits lmstat report.txt --format rlm": "what poolwatch reads in a saved RLM report"},
    "limits apply": {"limits apply": "as root on a central manager, hand over the limits now"},
    "notify": {"notify --dry-run": "print the mails that are due, and send none"},
    "metrics": {"metrics": "print the pool's metrics once"},
    "health": {"health": "check the cron jobs of this host's pool"},
}
_OF_ANY_CRON_JOB = {
    "publish": ("publish --dry-run", "see what the next cycle would do"),
    "check": ("check", "print the settings that site.yml deployed"),
    "withdraw": ("withdraw", "as root; the ads return with cron's next cycle"),
}


def overview() -> str:
    """The commands, by the question that each answers."""
    width = max(len(name) for questions in QUESTIONS.values() for name in questions)
    parts = ["usage: poolwatch COMMAND [OPTION]...\n\nMonitoring for an HTCondor pool."]
    for heading, questions in QUESTIONS.items():
        parts.append("\n".join([f"{heading}:", *(f"  {name:{width}}  {asked}" for name, asked in questions.items())]))
    return "\n\n".join(parts) + "\n"


def of(words: list[str]) -> list[str]:
    own = EXAMPLES.get(" ".join(words), {})
    if not own and words[-1] in _OF_ANY_CRON_JOB:
        typed, meaning = _OF_ANY_CRON_JOB[words[-1]]
        own = {f"{words[0]} {typed}": meaning}
    width = max(map(len, own), default=0)
    return [f"poolwatch {typed:{width}}  # {meaning}" for typed, meaning in own.items()]


def section(words: list[str]) -> str:
    lines = "".join(f"  {line}\n" for line in of(words))
    return lines and f"\nexamples:\n{lines}"
