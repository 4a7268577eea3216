# Stands in for git in the sandbox. Where git would change some files and then fail on a read-only
# one, this refuses first. It is a courtesy: the mounts are what protects.
# git_setup.py puts `git`, the real program, and `kept`, the protected working files, above this.

given=("$@") options=() words=()
while [[ $1 == -* ]]; do
    case $1 in -C | -c | --git-dir | --work-tree | --namespace) options+=("$1") && shift ;; esac
    options+=("$1")
    shift
done
action=$1
shift

proceed() { exec "$git" "${given[@]}"; }
ask() { "$git" "${options[@]}" "$@" 2>/dev/null </dev/null; }
is_read_only() { [[ -e $1 && ! -w $1 ]]; }
has() { [[ " ${flags[*]} " =~ \ ($1)[\ =] ]]; }
refuse() {
    echo "git $action did nothing: the sandbox protects $1. Ask the user to run it." >&2
    exit 1
}
refuse_if_any() {
    local paths
    paths=$(ask "$@" -- "${mine[@]}") && [[ $paths ]] &&
        refuse "${paths//$'\n'/, }, which it would change and the user's own tools run or obey"
}

case $action in
switch | checkout | reset | merge | rebase | pull | cherry-pick | revert | stash) ;;
worktree | submodule | rm) ;;
*) proceed ;;
esac
is_read_only "$(ask rev-parse --path-format=absolute --git-path config)" || proceed

flags=() paths=()
while (($#)); do
    case $action:$1 in
    *:--) paths=("${@:2}") && break ;;
    *:-) words+=("@{-1}") ;;
    switch:-[cC] | checkout:-[bB] | merge:-[msX] | pull:-[sX] | stash:-m) shift ;;
    switch:-t | switch:--track* | checkout:-t | checkout:--track* | worktree:--track)
        given[${#given[@]} - $#]=--no-track
        echo "No upstream is recorded: the sandbox protects git's configuration." >&2
        ;;
    *:-*) flags+=("$1") ;;
    *) words+=("$1") ;;
    esac
    shift
done

has --recurse-submodules && refuse "each submodule's configuration, which it would write"
case $action:${words[0]} in
submodule:update)
    echo "To move a submodule that is there: git -C PATH checkout COMMIT" >&2
    refuse "git's configuration, which it would write"
    ;;
submodule:add | submodule:deinit) refuse "git's configuration, which it would write" ;;
worktree:remove | worktree:move | rm:*)
    has --cached && proceed
    for word in "${words[@]}" "${paths[@]}"; do
        folder=$(ask -C "$word" rev-parse --show-toplevel --show-prefix) &&
            is_read_only "$folder/.git" && refuse "$word/.git, which it would remove"
    done
    proceed
    ;;
esac

top=$(ask rev-parse --show-toplevel) mine=()
for path in "${kept[@]}"; do
    [[ $top && $path == "$top"/* ]] && mine+=(":(literal)$path")
done
((${#mine[@]} && !${#paths[@]})) && ! has '--continue|--abort|--skip|--quit' || proceed

case $action in
switch | checkout | reset)
    [[ $action != reset ]] || has '--hard|--keep|--merge' || proceed
    target=HEAD
    ((${#words[@]})) && target=${words[${#words[@]} - 1]}
    target=$(ask rev-parse --verify --quiet "$target^{commit}" ||
        ask for-each-ref --count=1 --format='%(objectname)' "refs/remotes/*/$target")
    [[ $target ]] && refuse_if_any diff --name-only HEAD "$target"
    has '--hard|--force|-f' && refuse_if_any diff --name-only HEAD
    ;;
merge | rebase | pull)
    if [[ $action == pull ]]; then
        ask fetch --quiet "${words[@]}" || proceed
        words=(FETCH_HEAD)
    fi
    ((${#words[@]})) || words=("@{upstream}")
    for target in "${words[@]}"; do
        refuse_if_any diff --name-only "HEAD...$target"
        if [[ $action == rebase ]] || has '--rebase|-r'; then
            refuse_if_any diff --name-only "$target...HEAD"
        fi
    done
    ;;
cherry-pick | revert) refuse_if_any log --no-walk --format= --name-only "${words[@]}" ;;
stash)
    case ${words[0]:-push}:${#words[@]} in
    push:[01] | save:*) refuse_if_any diff --name-only HEAD ;;
    pop:* | apply:*) refuse_if_any diff --name-only "${words[1]:-stash}^" "${words[1]:-stash}" ;;
    esac
    ;;
esac
proceed
