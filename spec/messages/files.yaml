# yaml-language-server: $schema=../../generated/schemas/spec/messages.json
# What abx says about transfers, `sync` and `once`.
errors:
  sync_needs_directory:
    code: E0001
    message:
      en: '{{ path }} is not a directory'
      zh: '{{ path }} 不是目录'
    suggestion:
      en: Copy a single file with 'abx upload' or 'abx download'.
      zh: 单个文件请用“abx upload”或“abx download”。
  remote_file_failed:
    code: E4000
    message:
      en: 'Cannot use {{ path }} in the sandbox: {{ reason }}'
      zh: 无法操作沙箱中的 {{ path }}：{{ reason }}
    suggestion:
      en: "'abx sandbox files list' shows what is there."
      zh: “abx sandbox files list”可以查看该位置的内容。
  unsafe_entry:
    code: E4000
    message:
      en: The sandbox sent '{{ path }}', which would lie outside the destination
      zh: 沙箱发送的“{{ path }}”位于目标目录之外
    suggestion:
      en: Nothing was written. Treat this sandbox as compromised.
      zh: 未写入任何内容。请将该沙箱视为已被入侵。
  transfer_incomplete:
    code: E4000
    message:
      en: '{{ received }} bytes arrived for {{ path }}, which has {{ size }}'
      zh: '{{ path }} 有 {{ size }} 字节，但只收到 {{ received }} 字节'
    suggestion:
      en: No file was replaced. Check any proxy on the way, and try again.
      zh: 未替换任何文件。请检查途经的代理后重试。
  sync_kinds_differ:
    code: E4000
    message:
      en: '{{ path }} is a directory on one side only'
      zh: '{{ path }} 只在一侧是目录'
    suggestion:
      en: Nothing was changed. Add --delete to replace it.
      zh: 未做任何更改。加上 --delete 即可替换它。
  image_lacks:
    code: E8004
    message:
      en: "For '{{ command }}' the sandbox needs one of: {{ programs }}"
      zh: “{{ command }}”需要沙箱中有以下程序之一：{{ programs }}
    suggestion:
      en: Install it there, or use a template that has it.
      zh: 请在沙箱中安装，或换用含有它的模板。

messages:
  uploading:
    en: Uploading
    zh: 正在上传
  downloading:
    en: Downloading {{ path }}
    zh: 正在下载 {{ path }}
  special_file_skipped:
    en: Leaving out {{ path }}, which is no file, directory or link.
    zh: 已跳过 {{ path }}：它不是文件、目录或链接。
  link_not_carried:
    en: Leaving out {{ path }}, since this provider cannot make links.
    zh: 已跳过 {{ path }}：该提供方无法创建链接。
  modes_not_carried:
    en: This provider cannot keep a file executable; run chmod in the sandbox.
    zh: 该提供方无法保留可执行权限；请在沙箱中运行 chmod。
  upload_summary:
    en: Uploading {{ files }} files from {{ path }}, leaving out {{ ignored }} that are ignored
    zh: 正在上传 {{ path }} 中的 {{ files }} 个文件，另有 {{ ignored }} 个被忽略
  sandbox_kept:
    en: Kept sandbox {{ sandbox }}. It ends after {{ seconds }} s without use.
    zh: 已保留沙箱 {{ sandbox }}，闲置 {{ seconds }} 秒后会自动结束。
  watch_by_polling:
    en: Changes cannot be watched ({{ cause }}), so they are looked for twice a second.
    zh: 无法监听文件变化（{{ cause }}），改为每秒检查两次。
  name_not_synced:
    en: 'Left out {{ path }}: its name is not UTF-8.'
    zh: 已跳过 {{ path }}：文件名不是 UTF-8。
  download_starts_at_cwd:
    en: The command did not leave it there. A relative path starts where the command ran.
    zh: 命令没有在该位置留下文件。相对路径以命令的工作目录为起点。
  ignore_file_kept:
    en: Kept your {{ path }}, which protects files here. 'abx download' fetches the sandbox's.
    zh: 已保留本机的 {{ path }}，因为它保护着这里的文件。如需沙箱中的版本，请用“abx download”。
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
