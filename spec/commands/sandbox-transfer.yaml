# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# Moving files between this machine and a sandbox.

types:
  Transfer:
    about: A finished transfer.
    fields:
      destination: {type: string}
      directory: {type: boolean}
      files: {type: integer}

commands:
  - command: sandbox upload
    effect: destroys
    costs: true
    shortcut: upload
    profile: extension
    needs: files.rw
    about: {en: Copy a file or a directory into a sandbox, zh: 将文件或目录上传到沙箱}
    details:
      en: |-
        A file goes into REMOTE_PATH if that is a directory or ends in /. A directory's contents go
        into REMOTE_PATH. Missing parents are made, and a file is replaced only once it is complete.
      zh: |-
        如果 REMOTE_PATH 是目录或以 / 结尾，文件会放入其中；上传目录时，其内容会放入 REMOTE_PATH。
        缺少的上级目录会自动创建；文件完整传输后才会替换原文件。
    args:
      - {use: sandbox}
      - {name: local, type: path, value_name: LOCAL_PATH, help: {en: File or directory on this machine, zh: 本机的文件或目录}}
      - {name: remote, type: remote-path, value_name: REMOTE_PATH, help: {en: "Where it goes; relative to the user's home", zh: 目标位置；相对路径以用户主目录为起点}}
    examples: [abx upload $SANDBOX ./script.py /app/script.py, abx upload $SANDBOX ./data/ /app/data/]
    call: {operation: ops.files.transfer.upload}
    result: Transfer
    show:
      message:
        en: Uploaded {% if result.directory %}{{ result.files }} files from {% endif %}{{ local }} -> {{ result.destination }}
        zh: 已上传 {{ local }} -> {{ result.destination }}{% if result.directory %}（{{ result.files }} 个文件）{% endif %}

  - command: sandbox download
    effect: destroys
    costs: true
    shortcut: download
    profile: extension
    needs: files.rw
    about: {en: Copy a file or a directory out of a sandbox, zh: 从沙箱下载文件或目录}
    details:
      en: |-
        A file goes into LOCAL_PATH if that is a directory or ends in /. A directory's contents go
        into LOCAL_PATH. Missing parents are made, and a file is replaced only once it is complete.
      zh: |-
        如果 LOCAL_PATH 是目录或以 / 结尾，文件会放入其中；下载目录时，其内容会放入 LOCAL_PATH。
        缺少的上级目录会自动创建；文件完整传输后才会替换原文件。
    args:
      - {use: sandbox}
      - {name: remote, type: remote-path, value_name: REMOTE_PATH, help: {en: "File or directory; relative to the user's home", zh: 文件或目录；相对路径以用户主目录为起点}}
      - {name: local, type: path, value_name: LOCAL_PATH, help: {en: Where it goes on this machine, zh: 本机的目标位置}}
    examples: [abx download $SANDBOX /app/result.csv ./result.csv, abx download $SANDBOX /app/output.log .]
    call: {operation: ops.files.transfer.download}
    result: Transfer
    show:
      message:
        en: Downloaded {% if result.directory %}{{ result.files }} files from {% endif %}{{ remote }} -> {{ result.destination }}
        zh: 已下载 {{ remote }} -> {{ result.destination }}{% if result.directory %}（{{ result.files }} 个文件）{% endif %}
