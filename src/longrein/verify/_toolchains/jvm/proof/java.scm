(method_declaration name: (_) @name body: (_) @body) @function
(constructor_declaration name: (_) @name body: (_) @body) @function
(compact_constructor_declaration name: (_) @name body: (_) @body) @function
[
  (class_declaration name: (_) @name) (interface_declaration name: (_) @name)
  (enum_declaration name: (_) @name) (record_declaration name: (_) @name)
] @scope @declaration
((field_declaration (variable_declarator name: (_) @name value: (_) @value)) (#not-eq? @name "serialVersionUID"))
(constant_declaration (variable_declarator name: (_) @name value: (_) @value))
(enum_constant name: (_) @name arguments: (_) @value)
((method_declaration (modifiers) @_marks name: (_) @name) @test (#match? @_marks "@[\\w.]*Test\\b"))

(block (_) @statement)
(constructor_body (_) @statement)
((switch_block_statement_group (_) @statement) (#not-match? @statement "^(case|default)\\b"))
(switch_rule (throw_statement) @bare)
(switch_rule (expression_statement (_) @result) @expression)
[
  (block (switch_expression (switch_block (switch_rule (expression_statement) @bare @droppable))))
  (constructor_body (switch_expression (switch_block (switch_rule (expression_statement) @bare @droppable))))
  (switch_block_statement_group (switch_expression (switch_block (switch_rule (expression_statement) @bare @droppable))))
]
(explicit_constructor_invocation) @first
([
  (if_statement consequence: (_) @bare) (if_statement alternative: (_) @bare) (for_statement body: (_) @bare)
  (enhanced_for_statement body: (_) @bare) (while_statement body: (_) @bare) (do_statement body: (_) @bare)
] (#not-match? @bare "^\\{"))
(block (local_variable_declaration . (_) . (variable_declarator !value) .) @declaration)
[(line_comment) (block_comment)] @comment
[(annotation) (marker_annotation)] @annotation @skip
[(type_arguments) (modifiers)] @skip

(binary_expression operator: _ @operator)
(assignment_expression operator: _ @operator)
(if_statement condition: (_) @condition)
(while_statement condition: (_) @condition)
(ternary_expression condition: (_) @condition)
[(block (expression_statement) @droppable) (constructor_body (expression_statement) @droppable)]
(switch_block_statement_group (expression_statement) @droppable)
(if_statement (expression_statement) @droppable)
[(throw_statement) (continue_statement) (return_statement "return" . ";")] @droppable
(return_statement (_) @result)
(local_variable_declaration (variable_declarator value: (_) @result))
(assignment_expression right: (_) @result)
[(decimal_integer_literal) (hex_integer_literal) (decimal_floating_point_literal)] @number
(string_literal) @string
[(true) (false) (null_literal) (character_literal)] @boolean
(if_statement consequence: [
  (throw_statement) (return_statement) (continue_statement)
  (block [(throw_statement) (return_statement) (continue_statement)])
]) @guard
((expression_statement) @guard (#match? @guard "^(\\w+\\.)?(requireNonNull|check[A-Z]\\w+)\\("))

((method_declaration name: (_) @_name body: (block . (return_statement (true)))) @suspect.equal (#eq? @_name "equals"))
((catch_clause (catch_formal_parameter (catch_type) @_type) body: (_) @_body) @suspect.swallow
  (#match? @_type "^(Exception|RuntimeException|Throwable)$") (#match? @_body "^\\{\\s*\\}$"))

(import_declaration) @imported @import
