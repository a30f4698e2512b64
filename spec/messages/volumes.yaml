# yaml-language-server: $schema=../../generated/schemas/spec/messages.json
# Volumes, and their mounts in sandboxes.
errors:
  volume_not_found:
    code: VolumeNotFound
    message:
      en: There is no volume {{ volume }}
      zh: 存储卷 {{ volume }} 不存在
    suggestion:
      en: See the names and ids with 'abx volume list'.
      zh: 请用“abx volume list”查看名称和 ID。
  volume_exists:
    code: VolumeConflict
    message:
      en: A volume named {{ volume }} exists already
      zh: 已存在名为 {{ volume }} 的存储卷
    suggestion:
      en: Use that one with --volume, or choose another name.
      zh: 请用 --volume 使用该存储卷，或换一个名称。
  volume_in_use:
    code: VolumeConflict
    message:
      en: Volume {{ volume }} is in use by {{ users }}
      zh: 存储卷 {{ volume }} 正被 {{ users }} 使用
    suggestion:
      en: End each sandbox that mounts it with 'abx kill', and try again.
      zh: 请先用“abx kill”结束挂载了它的沙箱，然后重试。
  volumes_not_served:
    code: Unsupported
    message:
      en: This service has no volumes
      zh: 该服务不提供存储卷
    suggestion:
      en: Use --provider local, or keep the files with 'abx sync' or a snapshot.
      zh: 请使用 --provider local，或用“abx sync”或快照保存文件。

messages:
  not_a_volume_name:
    en: "'{{ value }}' cannot name a volume; use up to 128 letters, digits, - and _"
    zh: “{{ value }}”不能作为存储卷名称；请使用至多 128 个字母、数字、- 或 _
  not_a_volume_option:
    en: expected NAME:PATH, where PATH starts with / or ~/. For a directory of this machine, use --mount
    zh: 应为 NAME:PATH，其中 PATH 以 / 或 ~/ 开头。要挂载本机目录，请使用 --mount
  not_a_mount_path:
    en: "'{{ path }}' is not an absolute path without '.', '..' and doubled or trailing slashes"
    zh: “{{ path }}”必须是绝对路径，且不含“.”、“..”、连续或结尾的斜杠
  volume_created:
    en: Created volume {{ volume }}
    zh: 已创建存储卷 {{ volume }}
  another_request:
    en: a request that is in progress
    zh: 一个正在进行的请求
