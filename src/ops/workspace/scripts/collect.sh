# shellcheck shell=sh
# Records the workspace's files as a commit on top of the baseline, and packs what the host lacks.
# $1 is abx's own git directory, $2 the workspace, $3 the baseline commit, $4 the name of the pack to
# write in $1, and $5 is set if the workspace's own commits are wanted too.
# It prints four lines before `end`: the files' tree, the workspace's HEAD, the token of the last
# `apply`, and what git said of a file that it could not read. All but the first may be empty.
set -e
own=$PWD/$1
workspace=$2
baseline=$3
pack=$own/$4
[ -d "$workspace" ] || missing "$workspace"
[ -d "$own" ] || missing "$own"
cd "$workspace"
trap 'rm -f "$pack".*' EXIT

head=
[ -z "$5" ] || head=$(git --git-dir=.git rev-parse --quiet --verify 'HEAD^{commit}' 2>/dev/null) || true
# A file that matches an ignore rule counts if it was added by force.
git --git-dir=.git ls-files -z --cached --ignored --exclude-standard >"$pack.forced" 2>/dev/null &

own_git() {
  GIT_DIR=$own GIT_WORK_TREE=$workspace GIT_INDEX_FILE=$pack.index GIT_CONFIG_GLOBAL=/dev/null \
    git -c core.excludesFile="$workspace/.git/info/exclude" -c core.safecrlf=false \
    -c advice.addEmbeddedRepo=false "$@"
}
# The last index is kept only for its file times, which spare git from reading every file.
cp -p "$own/index" "$pack.index" 2>/dev/null || true
own_git read-tree --reset "$baseline"
# Status 1 means that some files were skipped. An unreadable directory gets only a warning.
LC_ALL=C own_git add --all --ignore-errors 2>"$pack.said" || [ $? = 1 ] || { tail -n 1 "$pack.said" >&2; exit 1; }
problem=$(grep -e '^error' -e 'could not open' "$pack.said" | head -n 1)
wait
[ ! -s "$pack.forced" ] || own_git update-index -z --add --remove --replace --stdin <"$pack.forced" 2>/dev/null || true
tree=$(own_git write-tree)
mv -f "$pack.index" "$own/index"

# With a fixed author and time, the same files give the same pack, which the host stores once.
commit=$(
  export GIT_AUTHOR_NAME=abx GIT_AUTHOR_EMAIL=abx@localhost GIT_AUTHOR_DATE='@1 +0000'
  export GIT_COMMITTER_NAME=abx GIT_COMMITTER_EMAIL=abx@localhost GIT_COMMITTER_DATE='@1 +0000'
  own_git commit-tree -m Workspace -p "$baseline" "$tree"
)
[ -z "$head" ] || export GIT_ALTERNATE_OBJECT_DIRECTORIES=.git/objects
{ echo "$commit"; [ -z "$head" ] || echo "$head"; cat "$own/known"; } |
  own_git pack-objects -q --revs --delta-base-offset --stdout >"$pack.part"
mv "$pack.part" "$pack"
printf '%s\n' "$tree" "$head" "$(cat "$own/applied" 2>/dev/null)" "$problem" end
