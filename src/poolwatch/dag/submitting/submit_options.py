"""Tell condor_submit_dag's options from its DAG files, in whichever order they were typed."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from poolwatch.errors import PoolwatchError

_WITH_A_VALUE = (
    "-a -append -autorescue -batch-name -config -csdversion -dag -dagman -debug -dorescuefrom -include_env -insert_env"
    " -insert_sub_file -load_save -lockfile -maxhold -maxidle -maxjobs -maxpost -maxpre -notification -outfile_dir"
    " -priority -r -remote -rescuefile -schedd-address-file -schedd-daemon-ad-file -submitmethod"
)
_ALONE = (
    "-allowversionmismatch -alwaysrunpost -do_recurse -dont_suppress_notification -dontalwaysrunpost -dorecovery -dot"
    " -dryrun -dumprescue -f -force -import_env -no_recurse -no_submit -setuponly -suppress_notification"
    " -update_submit -usedagdir -v -valgrind -verbose"
)
_TAKES_A_VALUE = dict(
    sorted({**dict.fromkeys(_WITH_A_VALUE.split(), True), **dict.fromkeys(_ALONE.split(), False)}.items())
)
_ELSEWHERE = ("-r", "-remote", "-schedd-address-file", "-schedd-daemon-ad-file")


def split(words: Sequence[str], is_file: Callable[[str], bool]) -> tuple[list[str], list[str]]:
    """The options and the files. A flag may be cut short, and one of a later HTCondor takes a word that is no file."""
    options: list[str] = []
    files: list[str] = []
    left = list(words)
    while left:
        word = left.pop(0)
        if not word.startswith("-"):
            files.append(word)
            continue
        word = word[1:] if word.startswith("--") else word
        flag = next((each for each in _TAKES_A_VALUE if each.startswith(word.lower())), None)
        if flag in _ELSEWHERE:
            raise PoolwatchError("the recorder runs beside DAGMan: submit on the access point that is to run the DAG")
        options.append(word)
        if flag and _TAKES_A_VALUE[flag] and not left:
            raise PoolwatchError(f"{word} needs a value after it")
        if left and (_TAKES_A_VALUE[flag] if flag else not left[0].startswith("-") and not is_file(left[0])):
            options.append(left.pop(0))
    return options, files
