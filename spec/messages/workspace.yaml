# yaml-language-server: $schema=../../generated/schemas/spec/messages.json
# What abx says about --repo, diff and apply.
errors:
  git_missing:
    code: WorkspaceFailed
    message:
      en: 'Cannot run git on this machine: {{ cause }}'
      zh: 无法在本机运行 git：{{ cause }}
    suggestion:
      en: Install git 2.38 or later.
      zh: 请安装 git 2.38 或更高版本。
  git_too_old:
    code: WorkspaceFailed
    message:
      en: Merging with your own edits needs git 2.38 or later
      zh: 与本机的修改合并需要 git 2.38 或更高版本
    suggestion:
      en: Nothing was changed. 'abx apply {{ sandbox }} --branch NAME' puts the sandbox's work on a new branch, for git to merge.
      zh: 未改动任何文件。可用“abx apply {{ sandbox }} --branch NAME”把沙箱的成果放到新分支上，再用 git 合并。
  git_failed:
    code: WorkspaceFailed
    message:
      en: 'git {{ verb }} failed: {{ reason }}'
      zh: git {{ verb }} 失败：{{ reason }}
    suggestion:
      en: Check that 'git status' works in the repository, and that the disk has room.
      zh: 请确认“git status”能在仓库中正常运行，且磁盘空间充足。
  not_a_repository:
    code: WorkspaceFailed
    message:
      en: '{{ directory }} is not in a git working tree: {{ reason }}'
      zh: '{{ directory }} 不在 git 工作区中：{{ reason }}'
    suggestion:
      en: Run 'git init' there; no commit is needed. 'abx sync' and 'abx once --upload' send any directory.
      zh: 请在该目录运行“git init”，无需提交。“abx sync”和“abx once --upload”可以发送任意目录。
  repository_is_mounted:
    code: WorkspaceFailed
    message:
      en: The writable mount of {{ source }} lets the sandbox change {{ repository }} without review
      zh: '{{ source }} 的可写挂载会让沙箱不经审阅就修改 {{ repository }}'
    suggestion:
      en: Mount it read-only, or mount a directory outside the repository.
      zh: 请改为只读挂载，或挂载仓库之外的目录。
  no_git_in_sandbox:
    code: WorkspaceFailed
    message:
      en: The sandbox has no git
      zh: 沙箱中没有 git
    suggestion:
      en: Use a template that has git, or send the files alone with 'abx sync'.
      zh: 请使用带有 git 的模板，或用“abx sync”只发送文件。
  no_workspace:
    code: WorkspaceFailed
    message:
      en: Sandbox {{ sandbox }} was made without --repo
      zh: 沙箱 {{ sandbox }} 创建时没有使用 --repo
    suggestion:
      en: "'abx up NAME --repo .' makes one under a new name."
      zh: 可用“abx up NAME --repo .”以新的名称创建一个。
  workspace_of_another:
    code: WorkspaceFailed
    message:
      en: Sandbox {{ sandbox }} has another repository, {{ repository }}
      zh: 沙箱 {{ sandbox }} 中是另一个仓库 {{ repository }}
    suggestion:
      en: Choose another name.
      zh: 请换一个名称。
  workspace_incomplete:
    code: WorkspaceFailed
    message:
      en: Sandbox {{ sandbox }} did not receive all of its repository
      zh: 沙箱 {{ sandbox }} 没有收到完整的仓库
    suggestion:
      en: Run 'abx kill {{ sandbox }}', and make it again.
      zh: 请运行“abx kill {{ sandbox }}”，然后重新创建。
  baseline_missing:
    code: WorkspaceFailed
    message:
      en: The baseline of sandbox {{ sandbox }} is not in {{ directory }}
      zh: '{{ directory }} 中没有沙箱 {{ sandbox }} 的基线'
    suggestion:
      en: Run this on the machine that made the sandbox, or fetch the files with 'abx download'.
      zh: 请在创建该沙箱的机器上运行，或用“abx download”取回文件。
  changes_refused:
    code: WorkspaceFailed
    message:
      en: "The sandbox's changes were refused: {{ reason }}"
      zh: 已拒绝沙箱的更改：{{ reason }}
    suggestion:
      en: Nothing was changed. Look at the sandbox with 'abx shell'.
      zh: 未改动任何文件。可用“abx shell”进入沙箱查看。
  changes_incomplete:
    code: WorkspaceFailed
    message:
      en: 'Git cannot read all files in the sandbox: {{ reason }}'
      zh: git 无法读取沙箱中的全部文件：{{ reason }}
    suggestion:
      en: Fix that with 'abx shell', or let 'abx apply' bring the rest.
      zh: 请用“abx shell”处理，或用“abx apply”带回其余文件。
  changes_too_large:
    code: WorkspaceFailed
    message:
      en: The sandbox's changes are larger than {{ limit }}
      zh: 沙箱的更改超过了 {{ limit }}
    suggestion:
      en: Add large files to .gitignore in the sandbox, and fetch them with 'abx download'.
      zh: 请在沙箱中把大文件加入 .gitignore，并用“abx download”取回它们。
  undo_failed:
    code: WorkspaceFailed
    message:
      en: 'An unfinished apply could not be undone in full: {{ cause }}'
      zh: 未完成的 apply 无法完全撤销：{{ cause }}
    suggestion:
      en: The old files are in {{ directory }}. Take what you need, and delete it.
      zh: 旧文件在 {{ directory }} 中。请取出需要的文件，然后删除该目录。
  merge_conflict:
    code: ApplyConflict
    message:
      en: Both you and the sandbox have changed {{ paths }}
      zh: 你和沙箱都修改了 {{ paths }}
    suggestion:
      en: Nothing was changed. 'abx apply {{ sandbox }} --branch NAME' puts the sandbox's work on a new branch, for git to merge.
      zh: 未改动任何文件。可用“abx apply {{ sandbox }} --branch NAME”把沙箱的成果放到新分支上，再用 git 合并。
  paths_in_the_way:
    code: ApplyConflict
    message:
      en: "These would be written over an ignored file, through a link, or into another repository or git's or abx's own data: {{ paths }}"
      zh: 写入这些路径会覆盖被忽略的文件、穿过符号链接，或进入其他仓库、git 或 abx 自身的数据：{{ paths }}
    suggestion:
      en: Nothing was changed. Move what is in the way, name only the other paths, or use 'abx apply {{ sandbox }} --branch NAME'.
      zh: 未改动任何文件。请移走挡路的文件、只指定其他路径，或使用“abx apply {{ sandbox }} --branch NAME”。
  path_outside_repository:
    code: Usage
    message:
      en: "'{{ path }}' is not a path in {{ repository }}"
      zh: “{{ path }}”不是 {{ repository }} 中的路径
    suggestion:
      en: Give paths as you would to git.
      zh: 请按 git 的写法给出路径。
  bad_branch_name:
    code: Usage
    message:
      en: "'{{ name }}' cannot be the name of a branch"
      zh: “{{ name }}”不能用作分支名
    suggestion:
      en: Use letters, digits, - and /.
      zh: 请使用字母、数字、- 和 /。
  branch_exists:
    code: Usage
    message:
      en: The branch {{ name }} already exists
      zh: 分支 {{ name }} 已存在
    suggestion:
      en: Choose another name.
      zh: 请换一个名称。

messages:
  packing:
    en: Packing {{ name }}
    zh: 正在打包 {{ name }}
  sending:
    en: Sending {{ name }}
    zh: 正在发送 {{ name }}
  file_not_sent:
    en: 'A file was left out: {{ reason }}'
    zh: 有文件未发送：{{ reason }}
  file_not_received:
    en: 'A file in the sandbox was left out: {{ reason }}'
    zh: 沙箱中有文件未被包含：{{ reason }}
  merge_not_sent:
    en: The merge in progress is not sent. The sandbox gets its files as they are, with their conflict markers.
    zh: 进行中的合并不会发送。沙箱得到的是文件现在的内容，包括冲突标记。
  history_cut:
    en: The history is cut after the newest {{ depth }} commits.
    zh: 历史只保留最新的 {{ depth }} 个提交。
  partial_clone:
    en: This is a partial clone, so the history is cut after the newest commit.
    zh: 这是部分克隆，因此历史只保留最新的一个提交。
  whole_repository_sent:
    en: The whole repository at {{ top }} is sent. Commands start in the directory that you named.
    zh: 发送的是 {{ top }} 处的整个仓库。命令会从你指定的目录开始运行。
  submodules_not_sent:
    en: 'Submodules and nested repositories arrive as empty directories: {{ paths }}'
    zh: 子模块和嵌套的仓库在沙箱中是空目录：{{ paths }}
  filtered_files:
    en: 'Files under a git filter arrive as git stores them, and so LFS files as pointers: {{ paths }}'
    zh: 经过 git 过滤器的文件按 git 存储的形式发送，因此 LFS 文件只是指针：{{ paths }}
  submodules_stay_behind:
    en: 'The branch has only a commit id for these nested repositories, and none of their files: {{ paths }}'
    zh: 对于这些嵌套的仓库，分支中只有提交 ID，没有其中的文件：{{ paths }}
  workspace_reused:
    en: Sandbox {{ sandbox }} keeps the files that it has. Your later edits are not sent.
    zh: 沙箱 {{ sandbox }} 保留已有的文件，你之后的修改不会发送。
  submodules_not_applied:
    en: 'Submodules and nested repositories are not applied: {{ paths }}'
    zh: 子模块和嵌套的仓库不会被应用：{{ paths }}
  nothing_new_at:
    en: The sandbox has nothing new at {{ path }}
    zh: 沙箱在 {{ path }} 处没有新的更改
  run_by_themselves:
    en: 'Read these first, since other programs run them without asking: {{ paths }}'
    zh: 请先阅读这些文件，其他程序会不经询问就运行它们：{{ paths }}
  links_leave:
    en: 'These links lead out of your files: {{ paths }}'
    zh: 这些链接指向你的文件之外：{{ paths }}
  ignored_here:
    en: "These new files were ignored here, so 'git status' may not show them: {{ paths }}"
    zh: 这些新文件在本机被忽略，“git status”可能不会显示它们：{{ paths }}
  changed_since_diff:
    en: Sandbox {{ sandbox }} changed after your last 'abx diff'. 'git diff' shows what you have now.
    zh: 沙箱 {{ sandbox }} 在你上次运行“abx diff”之后又有更改。可用“git diff”查看现在的内容。
  earlier_apply_undone:
    en: An earlier apply was killed halfway, and has now been undone.
    zh: 之前的一次 apply 中途被终止，现已撤销。
  tree_is_as_it_was:
    en: Your working tree was not changed. Run 'abx apply' again when you are ready.
    zh: 工作区保持不变。准备好后请再次运行“abx apply”。
  changed_during_apply:
    en: it changed while abx was working
    zh: 它在 abx 处理期间发生了变化
  now_inside:
    en: it is now a part of {{ top }}
    zh: 它现在是 {{ top }} 的一部分
  branch_made:
    en: 'Made the branch {{ name }}. Files changed: {{ count }}.'
    zh: 已创建分支 {{ name }}，更改的文件数：{{ count }}。
  and_more_paths:
    en: '{{ paths }} and {{ count }} more'
    zh: '{{ paths }} 以及另外 {{ count }} 个'
  no_changes:
    en: No changes.
    zh: 没有更改。
  binary_file:
    en: binary
    zh: 二进制
  change_totals:
    en: 'Files changed: {{ count }}. Lines: +{{ additions }} -{{ deletions }}.'
    zh: 更改的文件数：{{ count }}。行数：+{{ additions }} -{{ deletions }}。
