croq_library(frontend
  PUBLIC croq_ir
  HEADERS definitions.h expression_lowering.h frontend.h ignored.h outline.h symbols.h lex/headers.h
          lex/token.h syntax/ast.h syntax/standalone.h)
