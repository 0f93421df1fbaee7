# poolwatch puts this file in the place of a job's executable. It starts the sampler, which is zipped at the file's end,
# and then becomes the job. Whatever fails here, the job runs as it would have.
poolwatch_home=@HOME@ poolwatch_samples=@SAMPLES@ poolwatch_tool=@TOOL@ poolwatch_start=@START@
poolwatch_command=$POOLWATCH_COMMAND poolwatch_name=$POOLWATCH_NAME poolwatch_sent=$POOLWATCH_SENT
poolwatch_holds=$POOLWATCH_HOLDS poolwatch_apptainer=$APPTAINER_CONTAINER$SINGULARITY_CONTAINER
unset POOLWATCH_COMMAND POOLWATCH_NAME POOLWATCH_SENT POOLWATCH_HOLDS

# Given the wrapper's path, finds the executable.
poolwatch_locate() {
    case $1 in /*) poolwatch_self=$1 ;; *) poolwatch_self=$PWD/${1#./} ;; esac
    if [ "$poolwatch_sent" != no ] && [ "$poolwatch_self" != "$poolwatch_home/${1##*/}" ]; then
        poolwatch_command=${poolwatch_self%/*}/${poolwatch_command##*/}
        [ -x "$poolwatch_command" ] || /bin/chmod +x "$poolwatch_command" 2>/dev/null
    elif [ "$poolwatch_sent" = spare ] && [ "${PWD#*/home_bl_}" != "$PWD" ] && [ "${poolwatch_command#"$PWD"/}" = "$poolwatch_command" ]; then
        # Only in the batch system's own scratch directory: some sites run a job in the user's, and copy nothing there.
        /bin/rm -f "./${poolwatch_command##*/}" 2>/dev/null
    fi
    case $poolwatch_command in /*) ;; *) poolwatch_command=$PWD/$poolwatch_command ;; esac
}

# Starts the sampler. Its status says whether the executable can start.
poolwatch_sample() {
    [ $$ != 1 ] || return 0 # the first process of a container would adopt the sampler, and might wait for it
    set -- -I -S -c "$poolwatch_start" "$poolwatch_self" $$ "$poolwatch_samples" "$poolwatch_name" 0 \
        "$poolwatch_tool" "$poolwatch_command"
    if [ -x /usr/bin/python3 ]; then
        /usr/bin/python3 "$@"
    elif [ -x /usr/libexec/platform-python ]; then
        /usr/libexec/platform-python "$@"
    else
        (python3 "$@" &) # it may be on a slow file system, so the job does not wait
    fi
} </dev/null >/dev/null 2>&1

# Whether a script's interpreter, or a program's loader, seems to be there. It needs no Python, and may be wrong.
poolwatch_looks_startable() (
    export PATH=/usr/bin:/bin LC_ALL=C
    needed=$(head -c 1024 "$poolwatch_command" | tr '\0' '\n' |
        sed -n -E -e '1{s/^#![[:blank:]]*([^[:blank:]]*).*/\1/p;t done' -e '}' \
            -e 's,^[^/]*(/.*/ld[^/]*\.so[.0-9]*)$,\1,p;t done' -e 'd;:done' -e q)
    [ -x "$poolwatch_command" ] && [ -x "${needed:-/}" ]
) </dev/null 2>/dev/null

# The executable cannot start. Only a starter that finds this out itself holds the job with the right code.
# A file has the starter give the job back, and the transform leaves the next start unwrapped. The starter may look
# for that file as another user, who is shown nothing else. If it misses the file, the signal has the job held.
poolwatch_give_up() {
    # Apptainer, or a site's own wrapper, hides it from the starter in any case.
    [ -z "$poolwatch_apptainer$_CONDOR_WRAPPER_ERROR_FILE" ] || return 0
    [ "$poolwatch_holds" = unwrapped ] && [ -O "$_CONDOR_SCRATCH_DIR" ] && (
        PATH=/usr/bin:/bin
        # A schedd that takes no notice must not start it for ever.
        grep -qix 'NumJobStarts = [0-4]' "$_CONDOR_JOB_AD" && cd "$_CONDOR_SCRATCH_DIR" || exit
        chmod -R go= .
        umask 022
        echo "poolwatch will start it unwrapped" >.job_wrapper_failure && chmod go+x .
    )
    [ "${poolwatch_holds:-false}" = false ] || kill -61 $$
} 2>/dev/null

poolwatch_exec_failed() {
    [ -z "$poolwatch_apptainer" ] || { echo "FATAL: $poolwatch_command cannot start in this container" >&2; exit 255; }
    poolwatch_give_up
}

poolwatch_locate "$0"
poolwatch_sample
case $? in 61) poolwatch_give_up ;; 62) [ "$poolwatch_holds" != unwrapped ] || poolwatch_give_up ;; esac
set -- "$poolwatch_command" "$@"

if ! poolwatch_looks_startable; then
    # Only the shell's own exec tells a failure to start from the job's exit code.
    trap poolwatch_exec_failed EXIT
    [ -z "$BASH_VERSION" ] || shopt -s execfail
    exec "$@"
    exit
fi

# A shell sets some variables, and drops those with odd names, such as bash's exported functions.
# Each variable gets a line, with \377 for its own line ends, since not every sed has -z.
if {
    poolwatch_restored=$(
        export PATH=/usr/bin:/bin LC_ALL=C
        tr '\0\n' '\n\377' <"/proc/$$/environ" |
            sed -E -e '/^(PATH|PWD|OLDPWD|SHLVL|_|IFS|OPTIND|PS[124]|poolwatch_[a-z]+)=/!{/^[A-Za-z_][A-Za-z0-9_]*=|^-|^[^=]*$/d;}' \
                -e "s/'/'\\\\''/g; s/.*/'&'/" | tr '\377\n' '\n '
    )
} </dev/null >/dev/null 2>&1; then
    for poolwatch_bin in /usr/bin /bin; do
        [ -x $poolwatch_bin/env ] || continue
        case $1 in *=*) # env would take the path for a variable
            [ -x $poolwatch_bin/nice ] || continue
            set -- $poolwatch_bin/nice -n 0 "$@"
        esac
        eval 'exec $poolwatch_bin/env -u PATH -u PWD -u OLDPWD -u SHLVL -u _' "$poolwatch_restored" '"$@"'
    done
fi
exec "$@"
