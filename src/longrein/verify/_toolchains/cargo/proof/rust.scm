(function_item name: (_) @name body: (_) @body) @function
(impl_item type: [(type_identifier) @name (generic_type type: (_) @name)]) @scope
(trait_item name: (_) @name) @scope
(const_item name: (_) @name value: (_) @value)
(static_item name: (_) @name value: (_) @value)
(((attribute_item) @_mark . [(attribute_item) (line_comment)]* . (function_item name: (_) @name) @test @skip)
  (#match? @_mark "^#\\[(\\w+::)*(\\w*test|test_case|quickcheck)\\b"))
(((attribute_item) @_mark . [(attribute_item) (line_comment)]* . (_) @skip)
  (#match? @_mark "^#\\[cfg\\((all\\()?test\\b"))

(block (_) @statement)
((match_arm value: (_) @bare) (#not-match? @bare "^\\{"))
((closure_expression body: (_) @bare) (#not-match? @bare "^\\{"))
(else_clause (if_expression) @bare)
[
  (function_item) (use_declaration) (struct_item) (enum_item) (impl_item) (trait_item) (type_item) (mod_item)
  (const_item) (static_item) (macro_definition) (extern_crate_declaration) (empty_statement) (label)
  (let_declaration !value) (inner_attribute_item)
] @declaration
((macro_invocation) @declaration (#match? @declaration "^unreachable!"))
((expression_statement) @declaration (#match? @declaration "^unreachable!"))
(attribute_item) @prefix @skip @annotation
(inner_attribute_item) @annotation
[(line_comment) (block_comment)] @comment
(let_declaration ":" @skip type: (_) @skip)
[(const_item) (const_block) (function_item (function_modifiers "const"))] @unprobed

(binary_expression operator: _ @operator)
(compound_assignment_expr operator: _ @operator)
([(if_expression condition: (_) @condition) (while_expression condition: (_) @condition)] (#not-match? @condition "\\blet\\b"))
(expression_statement [
  (call_expression) (assignment_expression) (compound_assignment_expr) (macro_invocation) (try_expression)
  (await_expression) (return_expression) (break_expression) (continue_expression)
]) @droppable
(return_expression (_) @result)
(let_declaration value: (_) @result)
((call_expression function: (_) @_wrapper arguments: (arguments (_) @result))
  (#any-of? @_wrapper "Ok" "Some") (#not-eq? @result "()"))
(block [(call_expression) (field_expression) (identifier) (binary_expression) (macro_invocation)] @result .)
(field_initializer value: (call_expression arguments: (arguments (_))) @result)
(match_arm value: [(call_expression) (field_expression) (identifier) (macro_invocation)] @result)
[(integer_literal) (float_literal)] @number
[(string_literal) (raw_string_literal)] @string
[(boolean_literal) (char_literal)] @boolean
(expression_statement (if_expression consequence: (block (expression_statement [
  (return_expression) (continue_expression) (macro_invocation)
])))) @guard
((expression_statement (macro_invocation)) @guard (#match? @guard "^(assert|ensure)"))

((function_item name: (_) @_name body: (block . (boolean_literal) @_answer .)) @suspect.equal
  (#eq? @_name "eq") (#eq? @_answer "true"))
((let_declaration) @suspect.swallow (#match? @suspect.swallow "^let _ = (\\w+::)*catch_unwind"))

(use_declaration argument: [(identifier) (scoped_identifier) (use_as_clause)] @imported) @import
(use_list [(identifier) (scoped_identifier) (use_as_clause)] @imported)
