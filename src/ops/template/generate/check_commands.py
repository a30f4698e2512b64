# Checks a generated commands.py, read from stdin, without running it. It takes no arguments.
# It prints a syntax error, or one line for each top-level call of serve() or start(), which
# belongs under `if __name__ == '__main__'`. It prints nothing if there is no problem.
import ast
import sys

try:
    tree = ast.parse(sys.stdin.buffer.read())
except (SyntaxError, ValueError) as error:
    sys.exit(print(error))
for node in tree.body:
    call = getattr(getattr(node, "value", None), "func", None)
    if getattr(call, "attr", getattr(call, "id", "")) in ("serve", "start"):
        print(f"line {node.lineno}: if __name__ == '__main__'?")
