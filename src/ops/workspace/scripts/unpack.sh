# shellcheck shell=sh
# Makes a workspace from an uploaded pack, and prints its absolute path.
# $1 is abx's own git directory, which has the pack. It stays, so that `collect.sh` works whatever
# happens to the workspace's .git. $2 is the workspace, $3 the subdirectory that commands start in,
# $4 the object format, $5 the baseline commit, $6 the staged tree, and $7 the branch or the commit
# of HEAD. The rest are pairs of a setting and its value.
set -e
own=$PWD/$1
workspace=$PWD/$2
subdirectory=$3
format=$4
baseline=$5
staged=$6
head=$7
shift 7
# Under some plugins, commands do not see the files that were uploaded.
[ -f "$own/known" ] || { echo "the upload is not in $own" >&2; exit 1; }
[ -z "$(ls -A "$workspace" 2>/dev/null)" ] || { echo "$workspace already exists" >&2; exit 1; }

git init --quiet --bare --template= --object-format="$format" "$own" 2>/dev/null
git -c init.defaultBranch=main init --quiet --template= --object-format="$format" "$workspace"
cd "$workspace"
mkdir -p .git/hooks .git/info
ln "$own"/objects/pack/pack-* .git/objects/pack/ 2>/dev/null || cp "$own"/objects/pack/pack-* .git/objects/pack/
mv "$own/new-exclude" .git/info/exclude
if [ -s "$own/new-shallow" ]; then
  mv "$own/new-shallow" "$own/shallow"
  cp "$own/shallow" .git/
fi
git update-ref --stdin <"$own/new-refs"
case $head in
  refs/*) git symbolic-ref HEAD "$head" ;;
  ?*) git update-ref --no-deref HEAD "$head" ;;
esac
while [ $# -gt 0 ]; do
  git config --add -- "$1" "$2"
  shift 2
done

git -c checkout.workers=0 read-tree --reset -u "$baseline"
cp -p .git/index "$own/index"
[ "$(git rev-parse "$baseline^{tree}")" = "$staged" ] || git read-tree --reset "$staged"
mkdir -p "./$subdirectory"
printf '%s\n' "$workspace"
