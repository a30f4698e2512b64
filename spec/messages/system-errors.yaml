# yaml-language-server: $schema=../../generated/schemas/spec/messages.json
# What the operating system and the network libraries report. They speak only English, so `base::system_errors` puts
# these in their place in a Chinese message. An English message keeps their own words.
messages:
  system_error_number:
    en: '{{ cause }} (os error {{ number }})'
    zh: '{{ cause }}（系统错误 {{ number }}）'
  system_other: {en: The system refused, zh: 系统调用失败}
  system_not_found: {en: No such file or directory, zh: 文件或目录不存在}
  system_permission_denied: {en: Permission denied, zh: 没有权限}
  system_already_exists: {en: File exists, zh: 文件已存在}
  system_not_a_directory: {en: Not a directory, zh: 不是目录}
  system_is_a_directory: {en: Is a directory, zh: 是一个目录}
  system_directory_not_empty: {en: Directory not empty, zh: 目录不为空}
  system_read_only_filesystem: {en: Read-only file system, zh: 文件系统只读}
  system_storage_full: {en: No space left on device, zh: 磁盘空间不足}
  system_quota_exceeded: {en: Disk quota exceeded, zh: 超出磁盘配额}
  system_file_too_large: {en: File too large, zh: 文件过大}
  system_invalid_filename: {en: File name too long, zh: 文件名过长}
  system_crosses_devices: {en: Invalid cross-device link, zh: 不能跨文件系统操作}
  system_resource_busy: {en: Device or resource busy, zh: 设备或资源正忙}
  system_argument_list_too_long: {en: Argument list too long, zh: 参数列表过长}
  system_invalid_input: {en: Invalid argument, zh: 参数无效}
  system_unsupported: {en: Operation not supported, zh: 系统不支持此操作}
  system_out_of_memory: {en: Cannot allocate memory, zh: 内存不足}
  system_would_block: {en: Resource temporarily unavailable, zh: 资源暂时不可用}
  system_broken_pipe: {en: Broken pipe, zh: 管道已断开}
  system_timed_out: {en: Connection timed out, zh: 连接超时}
  system_connection_refused: {en: Connection refused, zh: 连接被拒绝}
  system_connection_reset: {en: Connection reset by peer, zh: 连接被对方重置}
  system_host_unreachable: {en: No route to host, zh: 无法到达主机}
  system_network_unreachable: {en: Network is unreachable, zh: 网络不可达}
  system_addr_in_use: {en: Address already in use, zh: 地址已被占用}
  system_addr_not_available: {en: Cannot assign requested address, zh: 无法使用该地址}
  system_lookup_failed: {en: The name cannot be resolved, zh: 域名解析失败}
  system_untrusted_certificate: {en: The certificate's authority is not trusted, zh: 证书的签发机构不受信任}
  system_invalid_certificate: {en: The certificate is invalid, zh: 对方的证书无效}
  system_closed_early: {en: The data ended early, zh: 数据未传完就中断了}
  system_too_slow: {en: The operation timed out, zh: 操作超时}
