# The API of agent-sandbox-server, which a template may run in its sandboxes to offer named commands.
# A command binds these operations as `commands.ID`, and reaches port `$server_port` of `$sandbox`.
openapi: 3.0.3
info:
  title: A sandbox's command server
  version: 0.3.0

paths:
  /commands:
    get:
      operationId: list_commands
      summary: The registered commands
      responses:
        '200':
          description: The commands
          content: {application/json: {schema: {$ref: '#/components/schemas/Commands'}}}

  /commands/{name}:
    post:
      operationId: run_command
      summary: Run a command; the server converts each argument to its declared type
      parameters: [{name: name, in: path, required: true, schema: {type: string}}]
      requestBody:
        required: true
        content: {application/json: {schema: {type: object}}}
      responses:
        '200':
          description: What the command returned
          content: {application/json: {schema: {$ref: '#/components/schemas/Returned'}}}

components:
  schemas:
    Commands:
      type: object
      required: [commands]
      properties:
        commands: {type: array, items: {$ref: '#/components/schemas/Command'}}

    Command:
      type: object
      properties:
        name: {type: string}
        description: {type: string}
        args: {type: array, items: {type: object}}

    Returned:
      type: object
      required: [result]
      properties:
        result: {}
