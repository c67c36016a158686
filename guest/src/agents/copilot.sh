# Runs Copilot CLI, which reports its tokens only in a file, and prints that file as a last event.

folder=${0%/*}
# It would fail a run whose file it cannot write, as under a read-only wrapper.
[ -w "$folder" ] || exec copilot "$@"

copilot --usage-output-file "$folder/usage.json" "$@"
code=$?
if [ -f "$folder/usage.json" ]; then
  printf '{"type":"usage","data":%s}\n' "$(tr -d '\n' <"$folder/usage.json")"
fi
exit "$code"
