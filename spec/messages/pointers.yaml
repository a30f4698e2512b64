# yaml-language-server: $schema=../../generated/schemas/spec/messages.json
# What abx says when another command does what the user tried.
errors:
  option_of_another_command:
    code: Usage
    message:
      en: No such option '{{ name }}'
      zh: 未知选项“{{ name }}”
    suggestion:
      en: "'abx {{ other }}' has that option. Run '{{ command }} --help' for this command's own."
      zh: “abx {{ other }}”有这个选项。运行“{{ command }} --help”查看本命令的选项。

messages:
  exec_has_no_terminal:
    en: "'abx exec' gives {{ program }} no terminal and no input. For both, use 'abx shell'."
    zh: “abx exec”不会给 {{ program }} 提供终端和输入。如有需要，请使用“abx shell”。
