(function_declaration name: (_) @name (function_body (_) @body)) @function
(property_declaration (variable_declaration . (identifier) @name) (getter (function_body (_) @body)) @function)
[(class_declaration name: (_) @name) (object_declaration name: (_) @name)] @scope @declaration
(property_declaration (variable_declaration . (identifier) @name) "=" . (_) @value)
(function_value_parameters (parameter . (identifier) @name) . "=" . (_) @value)
(class_parameter (identifier) @name "=" . (_) @value)
((function_declaration (modifiers) @_marks name: (_) @name) @test (#match? @_marks "@[\\w.]*Test\\b"))

(block (_) @statement)
((lambda_literal (_) @statement))
(function_body "=" . (_) @expression @result)
((when_entry "->" . (_) @bare) (#not-match? @bare "^\\{"))
((if_expression [")" "else"] . (_) @bare) (#not-match? @bare "^\\{"))
[(function_declaration) (lambda_parameters) (label)] @declaration
((call_expression) @skip (#match? @skip "^contract \\{"))
[(line_comment) (block_comment)] @comment
(annotation) @annotation @skip
[(type_arguments) (modifiers)] @skip

(binary_expression operator: _ @operator)
(assignment operator: _ @operator)
(if_expression condition: (_) @condition)
(while_statement condition: (_) @condition)
(block [(call_expression) (assignment) (throw_expression)] @droppable)
[(number_literal) (float_literal)] @number
[(string_literal) (multiline_string_literal)] @string
((identifier) @boolean (#any-of? @boolean "true" "false" "null"))
(if_expression [(throw_expression) (return_expression) (block [(throw_expression) (return_expression)])]) @guard
((call_expression) @guard (#match? @guard "^(require|check)(NotNull)?\\("))

((function_declaration name: (_) @_name (function_body) @_body) @suspect.equal
  (#eq? @_name "equals") (#match? @_body "^(=|\\{\\s*return) true\\b"))
((catch_block (user_type) @_type (block) @_body) @suspect.swallow
  (#match? @_type "^(Exception|RuntimeException|Throwable)$") (#match? @_body "^\\{\\s*\\}$"))

(import (qualified_identifier)) @imported @import
