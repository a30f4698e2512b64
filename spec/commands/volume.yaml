# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# Directories that the provider keeps, which outlive the sandboxes that mount them.
shared:
  - &volumes {profile: native, needs: storage.mount}

types:
  Volume:
    about: A volume. The token for its files is never printed.
    fields:
      name: {type: string}
      volumeId: {type: string, from: volumeID}

commands:
  - group: volume
    profile: native
    about: {en: Keep files that outlive a sandbox, zh: 保存不随沙箱结束而消失的文件}

  - <<: *volumes
    command: volume create
    effect: changes
    about: {en: Make an empty volume, zh: 创建空的存储卷}
    details:
      en: Mount it with 'abx up --volume NAME:PATH', which also makes a volume that does not exist yet.
      zh: 用“abx up --volume NAME:PATH”挂载；存储卷不存在时，该选项也会自动创建。
    args:
      - {name: name, type: volume-ref, help: {en: 'Letters, digits, - and _', zh: 由字母、数字、- 和 _ 组成}}
    examples: [abx volume create cache]
    call: {operation: platform.create_volume, with: {body: {name: $name}}}
    on: {404: {error: volumes_not_served}}
    result: Volume
    show: {en: 'Created volume {{ result.name }}', zh: '已创建存储卷 {{ result.name }}'}

  - <<: *volumes
    command: volume list
    effect: reads
    aliases: [ls]
    about: {en: List the volumes, zh: 列出存储卷}
    examples: [abx volume list]
    call: {operation: platform.list_volumes, sort: {by: [name]}}
    on: {404: {error: volumes_not_served}}
    result: list<Volume>
    show:
      empty: {en: No volumes., zh: 没有存储卷。}
      table:
        - {label: {en: Name, zh: 名称}, value: '{{ item.name }}'}
        - {label: {en: ID, zh: ID}, value: '{{ item.volumeId }}'}

  - <<: *volumes
    command: volume delete
    effect: destroys
    about: {en: Delete a volume and its files, zh: 删除存储卷及其中的文件}
    args:
      - name: volume
        type: volume-ref
        help: {en: 'Its id. On this machine, the id is the name', zh: 存储卷的 ID。在本机上，ID 就是名称}
      - {use: 'yes'}
    examples: [abx volume delete cache --yes]
    confirm: {en: 'Delete volume {{ volume }} and all its files?', zh: '确定删除存储卷 {{ volume }} 及其中的所有文件吗？'}
    call: {operation: platform.delete_volume, with: {volumeID: $volume}}
    on: {404: {error: volume_not_found}}
    show: {en: 'Deleted volume {{ volume }}', zh: '已删除存储卷 {{ volume }}'}
