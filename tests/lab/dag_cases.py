"""DAGs that use what real DAGs use. Each job prints all that it can see, so that two runs can be compared."""

WITNESS = """\
#!/bin/sh
echo "name ${0##*/}"
for argument in "$@"; do echo "argument [$argument]"; done
echo "stdin $(cat)"
echo "files $(ls | grep -v '^_condor\\|^tmp$\\|^var$\\|^docker' | grep -x "${SEEN:-.*}" | xargs)"
echo "variables $(tr '\\0' '\\n' < /proc/$$/environ | grep = | cut -d= -f1 | grep -v 'ANCESTOR\\|^ ' | sort | xargs)"
echo "mine [$MINE], ignored $(grep SigIgn /proc/$$/status)"
echo "to stderr" >&2
echo made > "made${TAG}.txt"
echo other > "other${TAG}.txt"
sleep 1.5 # on a busy machine, the time for a sample to reach the access point
case $1 in exit) exit "$2" ;; signal) kill -"$2" $$ ;; tidy) rm -rf .[a-z]* ;; esac
"""

SPINNER = """\
#!/bin/bash
# Holds some memory while children that come and go do the work, then prints the kernel's total.
memory=$(head -c 20000000 /dev/zero | tr '\\0' x)
for _ in $(seq 8); do timeout 0.4 sh -c 'while :; do :; done'; done
sleep 0.5
times
"""

CHECKPOINTER = """\
#!/bin/sh
echo step >> state
sleep 1
[ "$(wc -l < state)" -ge 3 ] || exit 85
"""

TRANSFER = "should_transfer_files = YES\n"
ODD_ARGUMENTS = """arguments = "one 'two words' '' 'it''s' \"\"quoted\"\" $(DOLLAR)HOME *"\n"""


def described(extra="", executable="witness.sh", queue="queue"):
    """Jobs run in a sandbox, unless `extra` says otherwise."""
    return (
        f"executable = {executable}\noutput = $(JOB).$(Process).out\nerror = $(JOB).$(Process).err\n"
        f"request_memory = 64\nrequest_disk = 2048\nenvironment = TAG=$(JOB)$(Process)\n{TRANSFER}{extra}{queue}\n"
    )


def dag_of(descriptions, more=""):
    files = {f"{node}.sub": text for node, text in descriptions.items()}
    dag = "".join(f"JOB {node} {node}.sub\n" for node in descriptions) + more
    return {"work.dag": dag, "witness.sh": WITNESS, "input.txt": "from a file\n", **files}


NO_TRANSFER = 'should_transfer_files = NO\nrequirements = TARGET.FileSystemDomain != ""\nenvironment = "SEEN=input.txt TAG=$(JOB)"\n'

JOBS = {
    "arguments": described(ODD_ARGUMENTS + "input = input.txt\nenvironment = \"MINE='a b' odd.name=1 PWD=/x\"\n"),
    "old_syntax": described('arguments = a \\"b\\" c\nenvironment = MINE=old;TAG=old\n'),
    "exit_code": described("arguments = exit 3\n"),
    "signal": described("arguments = signal SEGV\ncoresize = 0\n"),
    "listed": described("transfer_input_files = input.txt\ntransfer_output_files = madelisted0.txt\n"),
    "tidy": described("arguments = tidy\ntransfer_output_files = madetidy0.txt\n"),
    "nothing_back": described('transfer_output_files = ""\n'),
    "remapped": described('transfer_output_remaps = "maderemapped0.txt = renamed.txt"\n'),
    "installed": described("transfer_executable = false\narguments = \"-c 'echo $0; sleep 1.5'\"\n", "/bin/sh"),
    "not_executable": described(executable="plain-file.sh"),
    "several": described("arguments = $(Process)\n", queue="queue 3"),
    "mixed": described(executable="$(program)", queue="queue program in witness.sh second.sh"),
    "factory": described("max_materialize = 1\narguments = $(Process)\n", queue="queue 3"),
    "checkpoints": described("checkpoint_exit_code = 85\ntransfer_checkpoint_files = state\n", "checkpointer.sh"),
    "local": described('universe = local\nenvironment = "SEEN=input.txt TAG=local"\n'),
    "scheduler": described('universe = scheduler\nenvironment = "SEEN=input.txt TAG=scheduler"\n'),
    "spinner": described("request_memory = 4096\n", "spinner.sh"),
}
OF_JOBS = {
    **dag_of(JOBS),
    "second.sh": WITNESS + "echo second\n",
    "plain-file.sh": "#!/bin/sh\nsleep 1.5\n",
    "checkpointer.sh": CHECKPOINTER,
    "spinner.sh": SPINNER,
}

SGE = 'universe = grid\ngrid_resource = batch sge\nenvironment = "MINE=grid TAG=$(JOB)"\n'
ON_SHARED_DISK = {
    **dag_of(
        {
            "no_transfer": described(NO_TRANSFER + ODD_ARGUMENTS + "input = input.txt\n"),
            "if_needed": described(
                'should_transfer_files = IF_NEEDED\nMY.FileSystemDomain = "ep1.pool.test"\n'
                'requirements = Machine == "ep1.pool.test"\nenvironment = "SEEN=input.txt TAG=needed"\n'
            ),
            "sge": described(
                SGE
                + "arguments = one two\ninput = input.txt\ntransfer_input_files = input.txt\ntransfer_output_files = madesge.txt\n"
            ),
            "sge_fails": described(SGE + "arguments = exit 4\n"),
            "sge_installed": described(SGE + "transfer_executable = false\narguments = 1\n", "/bin/sleep"),
            "sge_spinner": described(SGE, "spinner.sh"),
        }
    ),
    "spinner.sh": SPINNER,
}

OF_STRUCTURE = {
    "my flow.submit": f"""\
SUBMIT-DESCRIPTION shared {{
{described("arguments = $(word)" + chr(10), queue="")}}}
JOB inline shared
VARS inline word="from-vars"
JOB elsewhere job.sub DIR inner
SPLICE part splice.dag
SUBDAG EXTERNAL late late.dag
SCRIPT PRE late write-late.sh
JOB retried retried.sub
RETRY retried 2
VARS retried try="$(RETRY)"
JOB forgiven fails.sub
SCRIPT POST forgiven /bin/true
FINAL last job.sub
""",
    "splice.dag": "JOB spliced job.sub\n",
    "write-late.sh": "#!/bin/sh\necho 'JOB deep job.sub' > late.dag\n",
    "job.sub": described(),
    "fails.sub": described("arguments = exit 1\n"),
    "retried.sub": described("arguments = exit $(code)\ncode = $INT(first)\nfirst = ($(try) == 0) * 7\n"),
    "inner/job.sub": described(executable="../witness.sh"),
    "witness.sh": WITNESS,
}
