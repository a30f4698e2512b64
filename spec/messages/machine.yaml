# yaml-language-server: $schema=../../generated/schemas/spec/messages.json
# A local sandbox as a machine: mounts, limits, root access and snapshots.
errors:
  mount_failed:
    code: Usage
    message:
      en: 'Cannot mount {{ path }}: {{ cause }}'
      zh: 无法挂载 {{ path }}：{{ cause }}
    suggestion:
      en: Check the paths of --mount, or copy the files in with --upload or 'abx sync'.
      zh: 请检查 --mount 的路径，或改用 --upload 或“abx sync”复制文件。
  mount_point_failed:
    code: Usage
    message:
      en: Cannot mount at {{ cause }}
      zh: 无法挂载到 {{ cause }}
    suggestion:
      en: Choose another path in the sandbox. One inside a read-only mount, or /etc/ssl/certs, must exist already.
      zh: 请换一个沙箱中的路径。位于只读挂载或 /etc/ssl/certs 之内的路径必须已经存在。
  machine_needs_command_line:
    code: Unsupported
    message:
      en: A client of abx serve cannot choose a sandbox's mounts or limits
      zh: abx serve 的客户端不能指定沙箱的挂载和资源限制
    suggestion:
      en: Create the sandbox with 'abx up' on the machine that serves it.
      zh: 请在提供服务的机器上用“abx up”创建沙箱。
  name_has_other_options:
    code: Usage
    message:
      en: Sandbox {{ name }} already exists, and differs from this command in {{ options }}
      zh: 沙箱 {{ name }} 已存在，但创建时的 {{ options }} 与此不同
    suggestion:
      en: Leave the options out, or make a copy that has them with 'abx up NEW --from {{ name }}'.
      zh: 请去掉这些选项，或用“abx up 新名称 --from {{ name }}”创建带有这些选项的副本。
  keep_not_confirmed:
    code: Unsupported
    message:
      en: Provider {{ provider }} did not confirm that the sandbox pauses at its deadline, so it was removed
      zh: 提供方 {{ provider }} 未确认沙箱会在到期时暂停，因此已将其删除
    suggestion:
      en: Leave --keep out, and give a longer --timeout.
      zh: 请去掉 --keep，改用更长的 --timeout。
  apparmor_forbids:
    code: CreateFailed
    message:
      en: This system does not let abx isolate a sandbox ({{ cause }})
      zh: 当前系统不允许 abx 隔离沙箱（{{ cause }}）
    suggestion:
      en: 'AppArmor allows user namespaces only for programs that have a profile. To give this one program a profile, run: {{ command }}'
      zh: AppArmor 禁止没有配置文件的程序使用用户命名空间。要只为本程序添加配置文件，请运行：{{ command }}

messages:
  size_needs_unit:
    en: expected a size with a unit, such as 512M or 4G
    zh: 应为带单位的大小，例如 512M 或 4G
  not_a_mount:
    en: expected HOST:PATH or HOST:PATH:rw, where PATH starts with / or ~/
    zh: 应为 HOST:PATH 或 HOST:PATH:rw，其中 PATH 以 / 或 ~/ 开头
  mount_target_repeated:
    en: two mounts have the path {{ path }}
    zh: 有两个挂载使用同一路径 {{ path }}
  inside_writable_mount:
    en: it is inside {{ path }}, which the agent may write to, and so could be replaced with a link
    zh: 它位于智能体可写的 {{ path }} 之内，可能被替换为链接
  too_many_mounts:
    en: a sandbox may have {{ most }} mounts and volumes in all
    zh: 每个沙箱的挂载和存储卷合计最多 {{ most }} 个
  mount_target_reserved:
    en: the sandbox needs {{ path }} for itself
    zh: 沙箱自身需要使用 {{ path }}
  mount_skipped:
    en: 'The sandbox has started without a mount that it had: {{ cause }}'
    zh: 沙箱已启动，但缺少原有的一个挂载：{{ cause }}
  mount_holds_state:
    en: it overlaps {{ path }}, which holds abx's keys and other sandboxes
    zh: 它与 {{ path }} 重叠，而该目录保存着 abx 的密钥和其他沙箱
  mount_needs_file_or_directory:
    en: it must be a regular file or a directory, with a UTF-8 name
    zh: 必须是普通文件或目录，且名称为 UTF-8
  mount_needs_new_layers:
    en: an earlier abx stored this template for other user ids; import its image again
    zh: 该模板由较早版本的 abx 按另一组用户 ID 保存；请重新导入其镜像
  no_idmapped_mounts:
    en: its file system cannot map owners, which root needs for a writable mount; mount it read-only, or run abx as the owner
    zh: 其文件系统不支持映射属主，而 root 的可写挂载需要该功能；请改为只读挂载，或以文件属主的身份运行 abx
  memory_for_each_process:
    en: No control group is available, so --memory limits each process and not their sum. 'abx doctor' says how to get one.
    zh: 没有可用的控制组，因此 --memory 限制的是单个进程而非总量。“abx doctor”会说明如何获得控制组。
  cpus_by_affinity:
    en: No control group is available, so --cpus only starts commands on {{ cores }} core(s). 'abx doctor' says how to get one.
    zh: 没有可用的控制组，因此 --cpus 只是让命令在 {{ cores }} 个核心上启动。“abx doctor”会说明如何获得控制组。
  over_disk_limit:
    en: it has written {{ used }} MiB, and its limit is {{ limit }} MiB
    zh: 已写入 {{ used }} MiB，超过了 {{ limit }} MiB 的限制
  host_disk_nearly_full:
    en: the host's disk has only {{ free }} MiB left
    zh: 宿主机磁盘只剩 {{ free }} MiB
  frozen_for_disk:
    en: >-
      The sandbox's processes are frozen, because {{ cause }}. They continue once there is room, as after
      'abx exec {{ id }} rm FILE'. Downloads still work.
    zh: 沙箱中的进程已被冻结，因为{{ cause }}。腾出空间后（例如运行“abx exec {{ id }} rm 文件”）它们会继续运行。下载不受影响。
  preparing_for_root:
    en: Making the system directories writable, once for this sandbox...
    zh: 正在让系统目录变为可写，每个沙箱只需一次……
  root_preparation_failed:
    en: 'Packages may not install, because preparing the system directories failed: {{ cause }}'
    zh: 准备系统目录失败，软件包可能无法安装：{{ cause }}
  system_is_read_only:
    en: /usr is read-only in this sandbox, because it has no overlay. 'abx doctor' says why.
    zh: 该沙箱没有 overlay，因此 /usr 为只读。“abx doctor”会说明原因。
  tree_too_deep:
    en: the sandbox has directories more than {{ levels }} levels deep; stop its processes first, or remove those
    zh: 沙箱中的目录层级超过了 {{ levels }} 层；请先停止其中的进程，或删除这些目录
  snapshot_left:
    en: 'Could not delete the temporary snapshot {{ id }}: {{ cause }}'
    zh: 无法删除临时快照 {{ id }}：{{ cause }}
  sudo_works:
    en: sudo has a whole range of user ids
    zh: sudo 可使用完整的用户 ID 区间
  sudo_is_pretended:
    en: there is one user id, so sudo installs packages but cannot run a service as another user
    zh: 只有一个用户 ID，因此 sudo 可以安装软件包，但不能以其他用户运行服务
  get_id_range:
    en: "Install newuidmap (the package uidmap or shadow-utils), and run: sudo usermod --add-subuids 524288-589823 --add-subgids 524288-589823 $USER"
    zh: 请安装 newuidmap（软件包 uidmap 或 shadow-utils），然后运行：sudo usermod --add-subuids 524288-589823 --add-subgids 524288-589823 $USER
  overlays_work:
    en: /usr is writable through sudo, and forks share their files
    zh: 可通过 sudo 写入 /usr，副本之间共享文件
  overlays_missing:
    en: no overlay can be mounted in {{ path }}, so /usr is read-only and each fork is a whole copy
    zh: 无法在 {{ path }} 中挂载 overlay，因此 /usr 为只读，且每个副本都是完整拷贝
  move_state:
    en: Set ABX_HOME to a directory on ext4, XFS or Btrfs.
    zh: 请将 ABX_HOME 设为 ext4、XFS 或 Btrfs 上的目录。
