# The API of E2B's code interpreter, which a template may serve on port 49999 of its sandboxes.
# A command binds these operations as `interpreter.ID`, and reaches that port of `$sandbox`.
# `POST /execute` answers with a stream, which `src/client/interpreter.rs` reads.
openapi: 3.0.3
info:
  title: A sandbox's code interpreter
  version: 1.0.0

paths:
  /contexts:
    get:
      operationId: list_contexts
      summary: The contexts, the oldest first
      responses:
        '200':
          description: The contexts
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Context'}}}}
    post:
      operationId: create_context
      summary: Make a context, which has a kernel of its own
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/NewContext'}}}
      responses:
        '200':
          description: The new context
          content: {application/json: {schema: {$ref: '#/components/schemas/Context'}}}

  /contexts/{context}:
    delete:
      operationId: remove_context
      summary: End a context
      parameters: [{name: context, in: path, required: true, schema: {type: string}}]
      responses:
        '200': {description: It has gone}

  /contexts/{context}/restart:
    post:
      operationId: restart_context
      summary: Clear a context's state; its id stays
      parameters: [{name: context, in: path, required: true, schema: {type: string}}]
      responses:
        '200': {description: It is empty}

components:
  schemas:
    NewContext:
      type: object
      properties:
        language: {type: string}
        cwd: {type: string}

    Context:
      type: object
      required: [id, language, cwd]
      properties:
        id: {type: string}
        language: {type: string}
        cwd: {type: string}
