# Bash completion for poolwatch, which works out the candidates itself.
complete -o default -C 'poolwatch --complete 2>/dev/null' poolwatch
