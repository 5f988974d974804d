(function_declaration name: (_) @name body: (_) @body) @function
(generator_function_declaration name: (_) @name body: (_) @body) @function
(method_definition name: (_) @name body: (_) @body) @function
(function_expression body: (_) @body) @function
(generator_function body: (_) @body) @function
(arrow_function body: (_) @body) @function
(class_declaration name: (_) @name) @scope
(variable_declarator name: (identifier) @name value: (_) @value)
(assignment_expression left: (member_expression property: (_) @name) right: [(number) (string) (array)] @value)
(assignment_pattern left: (identifier) @name right: (_) @value)
(object_assignment_pattern left: (_) @name right: (_) @value)
((call_expression function: (_) @_call arguments: (arguments . [(string) (template_string)] @name)) @test
  (#match? @_call "^(t\\.)?(it|test)\\b"))

(program (_) @statement)
(statement_block (_) @statement)
(switch_case body: (_) @statement)
(switch_default body: (_) @statement)
([
  (if_statement consequence: (_) @bare) (else_clause (_) @bare) (for_statement body: (_) @bare)
  (for_in_statement body: (_) @bare) (while_statement body: (_) @bare) (do_statement body: (_) @bare)
] (#not-match? @bare "^\\{"))
((arrow_function body: (_) @expression @result) (#not-match? @expression "^\\{"))
[(function_declaration) (generator_function_declaration) (class_declaration) (import_statement)] @declaration
[(empty_statement) (hash_bang_line) (expression_statement . (string) .)] @skip
(export_statement !declaration !value) @declaration
(export_statement [
  (function_declaration) (generator_function_declaration) (class_declaration) (class) (identifier)
  (function_expression) (arrow_function)
  (lexical_declaration . (variable_declarator value: [(arrow_function) (function_expression)]) .)
]) @declaration
([(lexical_declaration) (variable_declaration)] @declaration (#not-match? @declaration "="))
(program (_ . (variable_declarator value: [(arrow_function) (function_expression)]) .) @declaration)
(program (expression_statement (assignment_expression right: [(arrow_function) (function_expression)])) @declaration)
((program (_ . (variable_declarator value: (_) @_value) .) @declaration) (#match? @_value "^require\\("))
((program (expression_statement (assignment_expression left: (_) @_to right: [(identifier) (object)])) @declaration)
  (#match? @_to "^(module\\.)?exports\\b"))

(comment) @comment
((if_statement condition: (_) @_when) @skip
  (#match? @_when "^\\((require\\.main ===? module|import\\.meta\\.(main|vitest))\\)$"))

(binary_expression operator: _ @operator)
(augmented_assignment_expression operator: _ @operator)
(if_statement condition: (_) @condition)
(while_statement condition: (_) @condition)
(ternary_expression condition: (_) @condition)
([
  (expression_statement [
    (call_expression) (await_expression) (assignment_expression) (augmented_assignment_expression)
    (update_expression) (unary_expression) (yield_expression)
  ])
  (throw_statement) (break_statement) (continue_statement)
] @droppable (#not-match? @droppable "^super\\("))
((return_statement) @droppable (#match? @droppable "^return;?$"))
(return_statement (_) @result)
(variable_declarator value: (_) @result)
(number) @number
[(string) (template_string) (regex)] @string
[(true) (false) (null)] @boolean
(if_statement consequence: [
  (throw_statement) (return_statement) (continue_statement)
  (statement_block [(throw_statement) (return_statement) (continue_statement)])
]) @guard

((method_definition name: (_) @_name body: (statement_block . (return_statement (true)))) @suspect.equal
  (#match? @_name "^(equals|isEqual|asymmetricMatch)$"))
((catch_clause body: (_) @_body) @suspect.swallow (#match? @_body "^\\{\\s*\\}$"))
((call_expression function: (member_expression property: (_) @_name) arguments: (_) @suspect.swallow)
  (#eq? @_name "catch") (#match? @suspect.swallow "^\\(\\(?\\w*\\)? => \\{\\s*\\}\\)$"))

(import_statement) @import
[(import_specifier) (namespace_import)] @imported
(import_clause (identifier) @imported)
((program (_ . (variable_declarator name: [(identifier) @imported (object_pattern (_) @imported)] value: (_) @_value) .) @import)
  (#match? @_value "^require\\("))
