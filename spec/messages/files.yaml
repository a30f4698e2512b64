# yaml-language-server: $schema=../../generated/schemas/spec/messages.json
# Errors and messages about transfers, `sync` and `once`.
errors:
  sync_needs_directory:
    code: Usage
    message:
      en: '{{ path }} is not a directory'
      zh: '{{ path }} 不是目录'
    suggestion:
      en: Copy a single file with 'abx upload' or 'abx download'.
      zh: 单个文件请用“abx upload”或“abx download”。
  same_destination:
    code: Usage
    message:
      en: '{{ first }} and {{ second }} have the same destination, {{ destination }}'
      zh: '{{ first }} 和 {{ second }} 的目标位置相同，都是 {{ destination }}'
    suggestion:
      en: Give each a destination of its own, as in SOURCE:DESTINATION.
      zh: 请按“源:目标”的格式为它们分别指定目标位置。
  remote_file_failed:
    code: FileFailed
    message:
      en: 'Cannot use {{ path }} in the sandbox: {{ reason }}'
      zh: 无法操作沙箱中的 {{ path }}：{{ reason }}
    suggestion:
      en: "'abx sandbox files list' shows what is there."
      zh: “abx sandbox files list”可以查看该位置的内容。
  unsafe_entry:
    code: FileFailed
    message:
      en: The sandbox sent '{{ path }}', which would be written outside the destination
      zh: 沙箱发送的“{{ path }}”位于目标目录之外
    suggestion:
      en: Nothing was written. Treat this sandbox as compromised.
      zh: 未写入任何内容。请将该沙箱视为已被入侵。
  transfer_incomplete:
    code: FileFailed
    message:
      en: '{{ received }} bytes arrived for {{ path }}, which has {{ size }}'
      zh: '{{ path }} 有 {{ size }} 字节，但只收到 {{ received }} 字节'
    suggestion:
      en: No file was replaced. Check any proxy on the way, and try again.
      zh: 未替换任何文件。请检查途经的代理后重试。
  not_all_copied:
    code: FileFailed
    message:
      en: '{{ count }} of the entries could not be transferred:'
      zh: 有 {{ count }} 项未能传输：
    suggestion:
      en: Everything else was copied. Correct these, and run the command again.
      zh: 其余内容均已复制。请处理以上问题后重新运行命令。
  ignore_rules_unusable:
    code: FileFailed
    message:
      en: 'Cannot use the ignore rules of {{ path }}: {{ cause }}'
      zh: 无法使用 {{ path }} 的忽略规则：{{ cause }}
    suggestion:
      en: Nothing was copied or deleted, since these rules may protect files. Correct or shorten the file.
      zh: 这些规则可能用于防止文件被覆盖或删除，因此未复制或删除任何内容。请修正或精简该文件。
  image_lacks:
    code: Unsupported
    message:
      en: "For '{{ command }}' the sandbox needs one of: {{ programs }}"
      zh: “{{ command }}”需要沙箱中有以下程序之一：{{ programs }}
    suggestion:
      en: Install it there, or use a template that has it.
      zh: 请在沙箱中安装，或换用含有它的模板。

messages:
  broken_link:
    en: it is a link to a file that does not exist
    zh: 它是一个链接，但指向的文件不存在
  remote_directory_unreadable:
    en: the directory cannot be read in the sandbox
    zh: 无法读取沙箱中的该目录
  uploading:
    en: Uploading
    zh: 正在上传
  downloading:
    en: Downloading {{ path }}
    zh: 正在下载 {{ path }}
  special_file_skipped:
    en: Leaving out {{ path }}, which is not a file, a directory or a link.
    zh: 已跳过 {{ path }}：它不是文件、目录或链接。
  link_not_carried:
    en: Leaving out {{ path }}, since this provider cannot make links.
    zh: 已跳过 {{ path }}：该提供方无法创建链接。
  modes_not_carried:
    en: This provider cannot keep a file executable; run chmod in the sandbox.
    zh: 该提供方无法保留可执行权限；请在沙箱中运行 chmod。
  upload_summary:
    en: Uploading {{ files }} file(s) from {{ path }} ({{ ignored }} ignored)
    zh: 正在上传 {{ path }} 中的 {{ files }} 个文件，另有 {{ ignored }} 个被忽略
  sandbox_kept:
    en: Kept sandbox {{ sandbox }}. It ends after {{ seconds }} s without use.
    zh: 已保留沙箱 {{ sandbox }}，闲置 {{ seconds }} 秒后会自动结束。
  sandbox_kept_for_download:
    en: 'A download failed, so sandbox {{ sandbox }} stays for up to {{ seconds }} s. To fetch the files and then remove it:'
    zh: 下载失败，沙箱 {{ sandbox }} 将最多保留 {{ seconds }} 秒。可用以下命令取回文件并删除沙箱：
  sync_index_not_saved:
    en: 'Could not store which files are unchanged, so the next sync will read them all: {{ cause }}'
    zh: 无法保存未变文件的索引，下次同步将重新读取所有文件：{{ cause }}
  sync_left_out:
    en: 'Left out {{ count }} ignored: {{ examples }}'
    zh: 已跳过 {{ count }} 个被忽略的文件或目录：{{ examples }}
  not_synced:
    en: 'Not synced: {{ problem }}'
    zh: 未同步：{{ problem }}
  would_not_sync:
    en: 'Would not be synced: {{ problem }}'
    zh: 将无法同步：{{ problem }}
  tracked_files_unknown:
    en: Cannot ask git which files it tracks ({{ cause }}), so tracked files that match an ignore rule are left out too.
    zh: 无法从 git 获知哪些文件已被跟踪（{{ cause }}），因此匹配忽略规则的已跟踪文件也会被跳过。
  entry_vanished:
    en: '{{ path }} vanished before it could be copied.'
    zh: '{{ path }} 在复制之前已消失。'
  entry_changed:
    en: '{{ path }} changed while it was being copied, so the copy may lack the latest changes.'
    zh: '{{ path }} 在复制期间发生了变化，副本可能缺少最新的内容。'
  more_entries:
    en: and {{ count }} more
    zh: 另有 {{ count }} 项
  kind_changed:
    en: it became another kind of file during the transfer
    zh: 传输期间它的文件类型发生了变化
  replacing_needs_delete:
    en: it is a directory on one side only; add --delete to replace it
    zh: 它只在一侧是目录；加上 --delete 即可替换
  replacing_would_lose_ignored:
    en: it is a directory on one side only, and sync never deletes the ignored files there; remove it from the destination yourself
    zh: 它只在一侧是目录，而 sync 不会删除那里被忽略的文件；请自行从目标端删除它
  patterns_too_large:
    en: its patterns are too many or too long to compile ({{ cause }})
    zh: 其中的模式过多或过长，无法编译（{{ cause }}）
  too_many_ignore_files:
    en: it has more than {{ limit }} ignore files
    zh: 其中的忽略文件超过 {{ limit }} 个
  in_the_sandbox:
    en: '{{ path }} in the sandbox'
    zh: 沙箱中的 {{ path }}
  watch_by_polling:
    en: Changes cannot be watched ({{ cause }}), so abx checks for them twice a second.
    zh: 无法监听文件变化（{{ cause }}），改为每秒检查两次。
  name_not_synced:
    en: 'Left out {{ path }}: its name is not UTF-8.'
    zh: 已跳过 {{ path }}：文件名不是 UTF-8。
  download_starts_at_cwd:
    en: The command did not create it. A relative path starts where the command ran.
    zh: 命令没有在该位置留下文件。相对路径以命令的工作目录为起点。
  ignore_file_kept:
    en: Kept your {{ path }}, which protects files here. 'abx download' fetches the sandbox's.
    zh: 已保留本机的 {{ path }}，因为其规则仍适用于本地文件。如需沙箱中的版本，请用“abx download”。
  name_not_text:
    en: its name is not UTF-8; give the full destination path
    zh: 文件名不是 UTF-8；请给出完整的目标路径
  header_too_large:
    en: an archive header is larger than 1 MiB
    zh: 归档头部超过 1 MiB
  tree_too_large:
    en: a tree may have at most {{ entries }} entries and {{ depth }} levels
    zh: 目录树最多包含 {{ entries }} 项、{{ depth }} 层
  not_a_directory:
    en: it is not a directory
    zh: 不是目录
  file_shrank:
    en: it shrank while it was being read
    zh: 读取期间文件变小了
  cannot_reread:
    en: the upload broke off, and a pipe cannot be read twice
    zh: 上传中断，而管道无法重复读取
  kinds_differ:
    en: one side is a directory and the other is not
    zh: 一方是目录而另一方不是
  link_needs_privilege:
    en: a link cannot be made, which on Windows needs Developer Mode ({{ cause }})
    zh: 无法创建链接；在 Windows 上这需要开发者模式（{{ cause }}）
