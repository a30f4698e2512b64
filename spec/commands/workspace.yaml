# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# Reviewing the work of a sandbox that `--repo` gave a repository, and taking it back.
shared:
  - &paths
    name: paths
    type: string
    many: true
    required: false
    value_name: PATH
    suggests: files
    help: {en: Only these files and directories, zh: 只处理这些文件和目录}

types:
  ChangeKind:
    about: What happened to a file.
    enum: [added, modified, deleted, renamed]

  ChangedFile:
    about: A file that differs.
    fields:
      path: {type: string, about: From the top of the repository.}
      oldPath: {type: 'string?', about: Before a rename.}
      change: {type: ChangeKind}
      oldMode: {type: 'string?'}
      mode: {type: 'string?', about: "Git's mode: 100644, 100755, 120000 for a link, or 160000 for a submodule."}
      binary: {type: boolean}
      additions: {type: integer, about: Lines.}
      deletions: {type: integer}
      runsByItself: {type: boolean, about: 'A shell, an editor, git, CI or an agent may run it without being asked.'}

  Changes:
    about: All that has changed in a workspace since it was sent.
    fields:
      files: {type: list<ChangedFile>}
      patch: {type: 'string?', about: For `git apply`. Not with --stat.}
      patchEncoding: {type: 'string?', about: '`utf-8`, or `base64` for bytes that are not UTF-8.'}

  Applied:
    about: What came back from a sandbox.
    fields:
      repository: {type: string}
      files: {type: list<ChangedFile>, about: 'What changed in the working tree, or with --branch in the sandbox.'}
      branch: {type: 'string?'}
      commit: {type: 'string?', about: The tip of the branch.}

commands:
  - command: diff
    effect: changes
    costs: true
    profile: native
    needs: exec.run
    about: {en: Show what a sandbox has changed in its repository, zh: 查看沙箱对仓库所做的更改}
    details:
      en: |-
        It compares the files that --repo sent with the sandbox's files now, committed or not. In a pipe
        it prints a patch for git apply. A paused sandbox is woken.
      zh: 比较 --repo 发送的文件与沙箱中现在的文件，无论是否已提交。输出到管道时，得到的是可供 git apply 使用的补丁。已暂停的沙箱会被恢复。
    args:
      - {use: sandbox}
      - *paths
      - {name: --stat, type: flag, help: {en: Only name the files and count their lines, zh: 只列出文件及其增删的行数}}
    examples: [abx diff dev, abx diff dev --stat, abx diff dev src/]
    handler: {function: diff.print}
    result: Changes

  - command: apply
    effect: destroys
    costs: true
    profile: native
    needs: exec.run
    about: {en: Merge a sandbox's changes into your working tree, zh: 把沙箱的更改合并到本机的工作区}
    details:
      en: |-
        Edits that you have made meanwhile stay. On a conflict nothing is changed. Nothing is staged or
        committed, and a second apply brings only what is new.
      zh: 你在此期间所做的修改会保留。出现冲突时不会改动任何文件。不会暂存或提交任何内容；再次运行时只带回新的更改。
    args:
      - {use: sandbox}
      - *paths
      - {use: branch, conflicts_with: paths}
    examples: [abx apply dev, abx apply dev src/ README.md, abx apply dev --branch fix]
    call: {operation: ops.workspace.apply.apply}
    result: Applied
    show:
      rows: files
      line: '{{ item.change[0] | upper }} {{ item.oldPath ~ " -> " if item.oldPath }}{{ item.path }}'
      footer:
        en: >-
          {% if result.branch %}Made the branch {{ result.branch }}. Your working tree was not changed.{% elif result.files %}Applied
          to {{ result.repository }}.{% else %}Nothing new to apply.{% endif %}
        zh: >-
          {% if result.branch %}已创建分支 {{ result.branch }}，工作区保持不变。{% elif result.files %}已应用到
          {{ result.repository }}。{% else %}没有可应用的新更改。{% endif %}
