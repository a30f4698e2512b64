# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# `sync`: keeps a directory in step with one in a sandbox.
shared:
  - &synced
    en: '{{ result.copied }} copied, {{ result.deleted }} deleted, {{ result.unchanged }} unchanged'
    zh: '已复制 {{ result.copied }} 个，已删除 {{ result.deleted }} 个，{{ result.unchanged }} 个未变'

types:
  Synced:
    about: One round of a sync. It counts files and links.
    fields:
      copied: {type: integer}
      deleted: {type: integer}
      unchanged: {type: integer}
      bytes: {type: integer, about: Of the files that were copied.}

  Change:
    about: What a sync would do.
    fields:
      action: {type: string, about: '`copy` or `delete`.'}
      path: {type: string, about: A directory's ends in a slash.}

commands:
  - command: sync
    effect: destroys
    costs: true
    profile: native
    needs: files.rw
    about: {en: Copy what has changed in a directory into a sandbox, zh: 将目录中有变化的内容同步到沙箱}
    details:
      en: |-
        It leaves out .git and what git or .abxignore ignores, and never deletes those. A file that
        differs is replaced, even if the destination's is newer, and gets the time of its arrival.
      zh: 不会同步或删除 .git 以及被 git 或 .abxignore 忽略的文件。内容不同的文件会被替换（即使目标端的文件较新），其修改时间为到达的时间。
    args:
      - {use: sandbox}
      - {name: local, type: path, help: {en: Directory on this machine, zh: 本机的目录}}
      - {name: remote, type: remote-path, help: {en: "Directory in the sandbox; relative to the user's home", zh: 沙箱中的目录；相对路径以用户主目录为起点}}
      - {name: --pull, type: flag, help: {en: Copy from the sandbox to this machine, zh: 从沙箱同步到本机}}
      - {name: --watch, short: w, type: flag, help: {en: Keep syncing until Ctrl-C, zh: 持续同步，直到按下 Ctrl-C}}
      - {name: --delete, type: flag, help: {en: Delete files that are not in the source, zh: 删除源端没有的文件}}
      - {name: --dry-run, short: n, type: flag, conflicts_with: watch, help: {en: 'List the changes, and make none', zh: 只列出变更，不实际执行}}
    examples: [abx sync dev . app --watch, abx sync dev ./out app/out --pull --delete --dry-run]
    variants:
      - when: [dry_run]
        call: {operation: ops.files.sync.preview}
        result: list<Change>
        show:
          line: '{{ item.action | pad(-6) }} {{ item.path }}'
          empty: {en: Nothing would change., zh: 没有需要同步的内容。}
      - when: [watch]
        call: {operation: ops.files.sync.watch}
        feed: {of: Synced, follow: true}
        show:
          line:
            en: '{{ item.copied }} copied, {{ item.deleted }} deleted, {{ item.unchanged }} unchanged'
            zh: '已复制 {{ item.copied }} 个，已删除 {{ item.deleted }} 个，{{ item.unchanged }} 个未变'
    call: {operation: ops.files.sync.run}
    result: Synced
    show: *synced
