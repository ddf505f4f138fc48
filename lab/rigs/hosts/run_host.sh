#!/usr/bin/env bash
# Run one turn of a real host against the scripted mock model, cut off from the network.
#
#   run_host.sh [OPTIONS] HOSTS_DIR HOST WORKDIR SCRIPT.json "prompt" [extra host arguments...]
#
#   HOST             pi | claude | codex | omp | opencode | opencode2 | gemini | copilot | qwen | grok
#   --setup CMD      run CMD first, in the same environment (e.g. 'kibitzer install pi')
#   --after CMD      run CMD afterwards, while the mock and any background processes still live
#   --resume         continue WORKDIR's latest session
#   --path DIR       put DIR first on PATH (repeatable)
#   --env NAME=VAL   pass a variable in (repeatable); nothing else is inherited
#   --model ID       use this model instead of the lab's default
#   --trust-hooks    codex: run hooks that nobody has reviewed in /hooks yet
#   --tui            drive the interactive UI in tmux; the screens go to WORKDIR/stdout
#   --then TEXT      with --tui: type TEXT and Enter next (repeatable); key:NAME presses one
#                    key and wait:TEXT waits for TEXT on screen, here and as the prompt
#   --timeout SECS   limit for the host (default 120)
#
# HOME is WORKDIR/home and the working directory is WORKDIR/project. Leaves requests.jsonl,
# stdout, stderr, exit_code and transcript.jsonl in WORKDIR, with a copy per run in
# WORKDIR/runs/N. Exits with the host's status, or 125 if the lab or --setup/--after failed.
set -euo pipefail
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
die() { echo "run_host.sh: $*" >&2; exit 125; }

argv=("$@") setup='' after='' resume='' model='' trust_hooks='' tui='' limit=120
extra_path='' extra_env=() typed=()
while [[ ${1-} == --* ]]; do
  case $1 in
    --setup) setup=$2; shift ;;
    --after) after=$2; shift ;;
    --resume) resume=1 ;;
    --path) extra_path+=$(realpath "$2"):; shift ;;
    --env) extra_env+=("$2"); shift ;;
    --model) model=$2; shift ;;
    --trust-hooks) trust_hooks=1 ;;
    --tui) tui=1 ;;
    --then) typed+=("$2"); shift ;;
    --timeout) limit=$2; shift ;;
    *) set -- ; break ;;
  esac
  shift
done
[ $# -ge 5 ] || { sed -n '2,21s/^# \{0,1\}//p' "${BASH_SOURCE[0]}" >&2; exit 125; }
host=$2 prompt=$5
[ -x "$1/bin/$host" ] || die "no '$host' in $1: run install.sh $1 $host"
[ -f "$4" ] || die "no script at $4"
hosts=$(realpath "$1") work=$(realpath -m "$3") script=$(realpath "$4")
shift 5

# Start again with an empty environment in new network and PID namespaces: only loopback exists
# there, and whatever the host leaves running ends with this script.
if [ -z "${LAB_PYTHON-}" ]; then
  python=$(python3 -c 'import sys; print(sys.executable)') || die "python3 is required"
  isolate=("$(command -v unshare)" --net --pid --fork --kill-child --mount-proc)
  [ "$(id -u)" = 0 ] || isolate+=(--map-current-user --keep-caps)
  # The capabilities were kept only to bring loopback up; the host runs without them.
  isolate+=(sh -c 'ip link set lo up && exec setpriv --inh-caps=-all --ambient-caps=-all "$@"' sh)
  clean=(env -i LAB_PYTHON="$python" PATH=/usr/bin:/bin:/usr/sbin:/sbin)
  "${clean[@]}" "${isolate[@]}" true ||
    die "cannot isolate (needs util-linux, iproute2, and root or user namespaces)"
  exec "${clean[@]}" "${isolate[@]}" bash "$here/run_host.sh" "${argv[@]}"
fi
[ $$ = 1 ] || die "LAB_PYTHON is reserved for this script"

mkdir -p "$work"/{home,project,tmp,runs,bin}
ln -sfn "$LAB_PYTHON" "$work/bin/python3"
run=$work/runs/$(($(find "$work/runs" -mindepth 1 -maxdepth 1 | wc -l) + 1))
mkdir "$run"
export HOME=$work/home TMPDIR=$work/tmp USER=dev SHELL=/bin/bash LANG=C.UTF-8 TERM=xterm-256color
export PATH=$extra_path$hosts/bin:$work/bin:/usr/bin:/bin PYTHONDONTWRITEBYTECODE=1
export LAB_DIR=$here LAB_WORK=$work MOCK_URL=http://127.0.0.1:18080 DO_NOT_TRACK=1
key=dummy-key-for-the-mock
cd "$work/project"
[ -e .git ] || git init -q -b main .

# Write standard input to a file under HOME, unless an earlier run or the caller already did.
seed() {
  mkdir -p "$(dirname "$HOME/$1")"
  # The input is read either way, or its writer would die of a broken pipe.
  if [ -e "$HOME/$1" ]; then cat >/dev/null; else cat >"$HOME/$1"; fi
}

# One provider per API, so that --model mock-chat/main or mock-responses/main changes the wire.
pi_models() {
  local models='[{"id":"main","contextWindow":200000,"maxTokens":8192},
                 {"id":"backup","contextWindow":200000,"maxTokens":8192}]'
  cat <<JSON
{"providers": {
 "mock": {"api":"anthropic-messages","baseUrl":"$MOCK_URL","apiKey":"$key","models":$models},
 "mock-chat": {"api":"openai-completions","baseUrl":"$MOCK_URL/v1","apiKey":"$key","models":$models},
 "mock-responses": {"api":"openai-responses","baseUrl":"$MOCK_URL/v1","apiKey":"$key","models":$models}
}}
JSON
}

# Each host sets: interactive and print (argument lists), and transcripts (a find -path pattern).
case $host in
  pi)
    export PI_OFFLINE=1 PI_TELEMETRY=0
    pi_models | seed .pi/agent/models.json
    interactive=(--model "${model:-mock/main}" ${resume:+--continue} "$@")
    print=("${interactive[@]}" -p "$prompt")
    transcripts='*/.pi/agent/sessions/*.jsonl' ;;
  omp)
    pi_models | seed .omp/agent/models.yml
    printf 'startup:\n  checkUpdate: false\n  setupWizard: false\n' | seed .omp/agent/config.yml
    interactive=(--model "${model:-mock/main}" ${resume:+--continue} "$@")
    print=("${interactive[@]}" -p "$prompt")
    transcripts='*/.omp/agent/sessions/*.jsonl' ;;
  claude)
    export ANTHROPIC_BASE_URL=$MOCK_URL ANTHROPIC_API_KEY=$key
    export CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 DISABLE_AUTOUPDATER=1
    export CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION=false
    seed .claude.json <<JSON
{"hasCompletedOnboarding": true, "theme": "dark",
 "customApiKeyResponses": {"approved": ["${key: -20}"], "rejected": []},
 "projects": {"$PWD": {"hasTrustDialogAccepted": true}}}
JSON
    interactive=(--allowedTools=Bash --permission-mode=acceptEdits
                 ${model:+--model "$model"} ${resume:+--continue} "$@")
    print=("${interactive[@]}" -p "$prompt")
    transcripts='*/.claude/projects/*.jsonl' ;;
  codex)
    export MOCK_API_KEY=$key
    seed .codex/config.toml <<TOML
model_provider = "mock"
approval_policy = "never"
sandbox_mode = "workspace-write"
check_for_update_on_startup = false

# Keeps HOME read-only for the agent's shell, as it is for users, wherever WORKDIR lies.
[sandbox_workspace_write]
exclude_slash_tmp = true

[analytics]
enabled = false

[features]
plugins = false

[model_providers.mock]
name = "mock"
base_url = "$MOCK_URL/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"

[projects."$PWD"]
trust_level = "trusted"
TOML
    options=(${model:+--model "$model"} ${trust_hooks:+--dangerously-bypass-hook-trust} "$@")
    interactive=(${resume:+resume --last} "${options[@]}")
    print=(exec "${options[@]}" ${resume:+resume --last} "$prompt")
    transcripts='*/.codex/sessions/*.jsonl' ;;
  opencode | opencode2)
    export OPENCODE_DISABLE_AUTOUPDATE=1 OPENCODE_DISABLE_MODELS_FETCH=1
    export OPENCODE_DISABLE_DEFAULT_PLUGINS=1 OPENCODE_DISABLE_LSP_DOWNLOAD=1
    export npm_config_offline=true
    seed .config/opencode/opencode.json <<JSON
{"model": "mock/main", "enabled_providers": ["mock"], "share": "disabled",
 "provider": {"mock": {"npm": "@ai-sdk/anthropic",
   "options": {"baseURL": "$MOCK_URL/v1", "apiKey": "$key"},
   "models": {"main": {"limit": {"context": 200000, "output": 8192}},
              "backup": {"limit": {"context": 200000, "output": 8192}}}}}}
JSON
    interactive=(${model:+--model "$model"} ${resume:+--continue} "$@")
    print=(run "${interactive[@]}" "$prompt")
    transcripts='' ;;
  gemini)
    export GOOGLE_GEMINI_BASE_URL=$MOCK_URL GEMINI_API_KEY=$key
    seed .gemini/settings.json <<JSON
{"security": {"auth": {"selectedType": "gemini-api-key"}},
 "privacy": {"usageStatisticsEnabled": false},
 "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}}
JSON
    echo "{\"$PWD\": \"TRUST_FOLDER\"}" | seed .gemini/trustedFolders.json
    interactive=(--approval-mode=yolo --model "${model:-gemini-2.5-pro}" ${resume:+--resume latest} "$@")
    print=("${interactive[@]}" -p "$prompt")
    transcripts='*/.gemini/tmp/*/chats/*.jsonl' ;;
  copilot)
    export COPILOT_OFFLINE=true COPILOT_AUTO_UPDATE=false
    export COPILOT_PKG_CACHE_HOME=$hosts/copilot/cache  # or it unpacks itself in every home
    export COPILOT_PROVIDER_BASE_URL=$MOCK_URL/v1 COPILOT_MODEL=${model:-main}
    echo "{\"trustedFolders\": [\"$PWD\"]}" | seed .copilot/config.json
    interactive=(--allow-all-tools ${resume:+--continue} "$@")
    print=("${interactive[@]}" --silent -p "$prompt")
    transcripts='*/.copilot/session-state/*/events.jsonl' ;;
  qwen)
    export OPENAI_BASE_URL=$MOCK_URL/v1 OPENAI_API_KEY=$key OPENAI_MODEL=${model:-main}
    # Node would not exit until it had optimised the host's shell parser, which is WebAssembly.
    echo 'require("v8").setFlagsFromString("--liftoff-only")' | seed no-optimising.cjs
    export NODE_OPTIONS="--require \"$HOME/no-optimising.cjs\""
    seed .qwen/settings.json <<JSON
{"security": {"auth": {"selectedType": "openai"}},
 "privacy": {"usageStatisticsEnabled": false},
 "general": {"enableAutoUpdate": false},
 "memory": {"enableManagedAutoMemory": false, "enableManagedAutoDream": false}}
JSON
    interactive=(--yolo ${resume:+--continue} "$@")
    print=("${interactive[@]}" -p "$prompt")
    transcripts='*/.qwen/projects/*/chats/*.jsonl' ;;
  grok)
    seed .grok/config.toml <<TOML
[cli]
auto_update = false

[features]
telemetry = false

[models]
default = "mock"

[model.mock]
model = "main"
base_url = "$MOCK_URL/v1"
api_key = "$key"
context_window = 200000
TOML
    interactive=(--always-approve ${resume:+--continue} "$@")
    print=("${interactive[@]}" -p "$prompt")
    transcripts='*/.grok/sessions/*/updates.jsonl' ;;
  *) die "unknown host '$host'" ;;
esac
[ ${#extra_env[@]} = 0 ] || export "${extra_env[@]}"

python3 "$here/mock_model.py" --script "$script" --log "$run/requests.jsonl" \
  --port "${MOCK_URL##*:}" --port-file "$run/port" &
mock=$!
until [ -e "$run/port" ]; do kill -0 $mock 2>/dev/null || die "the mock did not start"; sleep 0.05; done
rm "$run/port"

step() {
  [ -z "$2" ] || bash -c "$2" </dev/null >"$run/$1.log" 2>&1 ||
    { cat "$run/$1.log" >&2; die "--$1 failed"; }
}

drive_tui() {
  local deadline=$((SECONDS + limit)) line
  ui() { tmux -u -f /dev/null -S "$TMPDIR/tmux" "$@"; }
  settle() {  # wait until something is on screen and has not changed for $1 seconds
    local last='' now since=$SECONDS
    while ((SECONDS - since <= $1)); do
      ((SECONDS < deadline)) || return 124
      now=$(ui capture-pane -p) || return 1
      if [ -z "$now" ] || [ "$now" != "$last" ]; then last=$now since=$SECONDS; fi
      sleep 0.3
    done
  }
  snapshot() { echo "===== $1"; ui capture-pane -p -S -500 | cat -s; }
  ui new-session -d -x 130 -y 70 "$hosts/bin/$host" "${interactive[@]}"
  settle "${LAB_SETTLE:-4}" || { snapshot "start (unsettled)"; return 124; }
  snapshot start
  local next=0
  for line in "$prompt" "${typed[@]}"; do
    case $line in
      key:*) ui send-keys "${line#key:}" ;;
      wait:*) until [[ $(ui capture-pane -p) == *"${line#wait:}"* ]] || ((SECONDS >= deadline)); do sleep 0.3; done ;;
      *) ui send-keys -l -- "$line"; sleep 1; ui send-keys Enter ;;
    esac
    # A screen that waits for an answer may blink for ever, so the text that is waited for settles it.
    next=$((next + 1))
    if [[ ${typed[next - 1]:-} == wait:* ]]; then continue; fi
    if [[ $line == wait:* && ${typed[next - 1]:-} == key:* ]]; then sleep 2; snapshot "$line"; continue; fi
    settle "${LAB_SETTLE:-4}" || { ui has-session 2>/dev/null || return 0; snapshot "$line (unsettled)"; return 124; }
    snapshot "$line"
  done
}

step setup "$setup"
status=0
if [ -n "$tui" ]; then
  drive_tui >"$run/stdout" 2>"$run/stderr" || status=$?
else
  timeout -k 5 "$limit" "$hosts/bin/$host" "${print[@]}" \
    </dev/null >"$run/stdout" 2>"$run/stderr" || status=$?
fi
echo $status >"$run/exit_code"

if [ -n "$transcripts" ]; then
  newest=$(find "$HOME" -path "$transcripts" -not -path '*/subagents/*' -printf '%T@ %p\n' |
    sort -n | tail -n 1 | cut -d ' ' -f 2-)
  [ -z "$newest" ] || cp "$newest" "$run/transcript.jsonl"
else  # opencode keeps its sessions in SQLite
  python3 "$here/opencode_transcript.py" "$HOME/.local/share/opencode/opencode.db" \
    >"$run/transcript.jsonl" || true
fi
step after "$after"
rm -f "$work/transcript.jsonl"
cp "$run"/* "$work/"
exit $status
