# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# Result types that the generated glue itself uses.
types:
  Success:
    about: The result of a command that has nothing to return.
    fields:
      status: {type: string, about: Always `success`.}
      message: {type: string}

  Failure:
    about: What any command prints under --json when it fails.
    fields:
      status: {type: string, about: Always `error`.}
      message: {type: string}
      code: {type: string}
      suggestion: {type: string}

  Outcome:
    about: What became of one of several ids.
    fields:
      id: {type: string}
      status: {type: string, about: '`success`, `skipped` or `error`.'}
      message: {type: string}
      code: {type: 'string?'}
