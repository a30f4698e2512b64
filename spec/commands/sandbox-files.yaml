# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# The `sandbox files` commands, which list, move and remove files in a sandbox.
shared:
  - &path {name: --path, short: p, type: remote-path, required: true, help: {en: "Path in the sandbox; relative to the user's home", zh: 沙箱中的路径；相对路径以用户主目录为起点}}
  - &files {profile: extension, needs: files.rw}

types:
  EntryKind:
    about: What a path is. A link counts as its target.
    enum: [file, directory]

  DirectoryEntry:
    about: One entry of a directory. A link has the type of its target.
    fields:
      name: {type: string}
      type: {type: EntryKind}
      size: {type: integer}

  Descendants:
    about: A directory and all that is up to five levels below it.
    fields:
      path: {type: string}
      entries: {type: list<string>}

  FileStatus:
    about: One file or directory.
    fields:
      Name: {type: string, from: name}
      Path: {type: string, from: path}
      Type: {type: EntryKind, from: '"directory" if type == "FILE_TYPE_DIRECTORY" else "file"'}
      Size: {type: string, from: size or "0", about: Bytes.}

  Matches:
    about: The files whose names match a pattern, sorted.
    fields:
      path: {type: string}
      pattern: {type: string}
      results: {type: list<string>}

commands:
  - group: sandbox files
    profile: extension
    about: {en: 'List, move and remove files in a sandbox', zh: 列出、移动和删除沙箱中的文件}

  - <<: *files
    command: sandbox files list
    effect: reads
    about: {en: List a directory, zh: 列出目录的内容}
    args:
      - {use: sandbox}
      - {<<: *path, required: false, default: '~'}
      - {name: --recursive, short: r, type: flag, help: {en: Print every path up to five levels down, zh: 输出五层以内的所有路径}}
    examples: [abx sandbox files list $SANDBOX --path /app --recursive]
    variants:
      - when: [recursive]
        call: {operation: ops.files.list_recursively}
        result: Descendants
        show: {rows: entries, line: '{{ item }}'}
    call: {operation: ops.files.list}
    result: list<DirectoryEntry>
    show:
      table:
        - {label: {en: Name, zh: 名称}, value: '{{ item.name }}'}
        - {label: {en: Type, zh: 类型}, value: '{{ item.type }}'}
        - {label: {en: Size, zh: 大小}, value: '{{ item.size }}'}
      empty: {en: 'Directory {{ path }} is empty.', zh: '目录 {{ path }} 为空。'}

  - <<: *files
    command: sandbox files stat
    effect: reads
    about: {en: Describe a file or a directory, zh: 查看文件或目录的信息}
    args: [{use: sandbox}, *path]
    examples: [abx sandbox files stat $SANDBOX --path /app/main.py]
    call: {operation: envd.filesystem.stat, with: {path: $path}, take: entry}
    result: FileStatus
    show:
      fields:
        - {label: {en: Name, zh: 名称}, value: '{{ result.Name }}'}
        - {label: {en: Path, zh: 路径}, value: '{{ result.Path }}'}
        - {label: {en: Type, zh: 类型}, value: '{{ result.Type }}'}
        - {label: {en: Size, zh: 大小}, value: '{{ result.Size }}'}

  - <<: *files
    command: sandbox files mkdir
    effect: changes
    about: {en: Make a directory and its parents, zh: 创建目录及其上级目录}
    args: [{use: sandbox}, *path]
    examples: [abx sandbox files mkdir $SANDBOX --path /app/data]
    call: {operation: envd.filesystem.make_dir, with: {path: $path}}
    show: {en: 'Directory created: {{ path }}', zh: '已创建目录：{{ path }}'}
    on:
      409: {show: {en: 'Directory already exists: {{ path }}', zh: '目录已存在：{{ path }}'}}

  - <<: *files
    command: sandbox files rm
    effect: destroys
    about: {en: 'Remove a file, or a directory and its contents', zh: 删除文件，或删除目录及其全部内容}
    args:
      - {use: sandbox}
      - *path
      - {use: yes, help: {en: Do not ask first, zh: 跳过确认，直接删除}}
    examples: [abx sandbox files rm $SANDBOX --path /app/temp.log --yes]
    confirm: {en: 'Delete {{ path }}?', zh: '确定删除 {{ path }} 吗？'}
    call:
      # envd reports success for removing a path that does not exist.
      first: {operation: envd.filesystem.stat, with: {path: $path}}
      operation: envd.filesystem.remove
      with: {path: $path}
    show: {en: 'Deleted: {{ path }}', zh: '已删除：{{ path }}'}

  - <<: *files
    command: sandbox files mv
    effect: destroys
    about: {en: Move or rename a file or a directory, zh: 移动或重命名文件或目录}
    args:
      - {use: sandbox}
      - {<<: *path, name: --source, short: s, value_name: PATH, help: {en: Present path, zh: 原路径}}
      - {<<: *path, name: --dest, short: d, value_name: PATH, help: {en: 'New path, name included; its parents are made', zh: 包含名称的新路径；缺少的上级目录会自动创建}}
    examples: [abx sandbox files mv $SANDBOX --source /app/old.py --dest /app/new.py]
    call: {operation: envd.filesystem.move, with: {source: $source, destination: $dest}}
    show: {en: 'Moved: {{ source }} -> {{ dest }}', zh: '已移动：{{ source }} -> {{ dest }}'}

  - command: sandbox files search
    effect: reads
    profile: extension
    needs: exec.run
    about: {en: Find files by name, zh: 按名称查找文件}
    args:
      - {use: sandbox}
      - *path
      - {name: --pattern, type: string, required: true, help: {en: "Glob for the file's name or the end of its path, in quotes", zh: 匹配文件名或路径末尾的通配符，请加引号}}
      - {name: --max-depth, type: integer, min: 0, max: 1000, default: 5, value_name: LEVELS, help: {en: Maximum depth of directories to search, zh: 最多向下查找的层数}}
    examples: [abx sandbox files search $SANDBOX --path /app --pattern '*.py']
    script:
      with: [$path, $pattern, $max_depth]
      into: results
      file: files-search.sh
    result: Matches
    show:
      rows: results
      line: '{{ item }}'
      footer: {en: 'Found {{ result.results | length }} file(s).', zh: '找到 {{ result.results | length }} 个文件。'}
