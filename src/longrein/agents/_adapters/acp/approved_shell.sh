#!/bin/sh
# OpenCode's shell. OpenCode does not ask about a script without a command in it, such as `> ~/file`,
# so this runs a script only if longrein has left a copy of it in the folder "approved", and only once.
unset BUN_CONFIG_VERBOSE_FETCH OPENCODE_CONFIG_CONTENT OPENCODE_SERVER_PASSWORD
here=${0%/*}
for script; do :; done
[ -e "$here/anything" ] && exec "$here/real" -c "$script"
for copy in "$here"/approved/*; do
    if [ -f "$copy" ] && [ "$(cat "$copy"; echo .)" = "$script." ] && rm "$copy" 2>/dev/null; then
        exec "$here/real" -c "$script"
    fi
done
echo "longrein refused this command: it was never put up for approval." >&2
exit 126
