function __abx_complete
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l current (commandline --current-token --cut-at-cursor)
    set -e words[1]
    set -l lines (command abx "--complete=$current" $words 2>/dev/null </dev/null)
    if test "$lines" = :files
        __fish_complete_path (string replace --regex -- '^--[^=]*=' '' "$current")
    else
        string join -- \n $lines
    end
end
complete --command abx --no-files --arguments '(__abx_complete)'
