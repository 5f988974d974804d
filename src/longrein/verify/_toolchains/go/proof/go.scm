(function_declaration name: (_) @name body: (_) @body) @function
(method_declaration name: (_) @name body: (_) @body) @function
(method_declaration receiver: (parameter_list (parameter_declaration type: [
  (type_identifier) @name (pointer_type (type_identifier) @name)
  (generic_type type: (_) @name) (pointer_type (generic_type type: (_) @name))
]))) @scope
(func_literal body: (_) @body) @function
(const_spec . name: (_) @name value: (_) @value)
(var_spec . name: (_) @name value: (_) @value)
((function_declaration name: (_) @name) @test (#match? @name "^(Test|Example|Fuzz)"))

(statement_list (_) @statement)
(if_statement alternative: (if_statement) @bare)
[(type_declaration) (const_declaration) (empty_statement) (var_declaration . (var_spec !value) .)] @declaration
(comment) @comment

(binary_expression operator: _ @operator)
(assignment_statement operator: _ @operator)
(if_statement condition: (_) @condition)
(statement_list [
  (expression_statement) (assignment_statement) (inc_statement) (dec_statement) (send_statement)
  (go_statement) (defer_statement) (break_statement) (continue_statement)
] @droppable)
(return_statement (expression_list (_) @result))
(short_var_declaration left: (expression_list . (_) .) right: (expression_list (_) @result))
[(int_literal) (float_literal)] @number
[(interpreted_string_literal) (raw_string_literal)] @string
[(true) (false) (nil) (rune_literal)] @boolean
(if_statement consequence: (block (statement_list [(return_statement) (continue_statement)]))) @guard

((method_declaration name: (_) @_name body: (block (statement_list . (return_statement (expression_list . (true) .))))) @suspect.equal
  (#match? @_name "^Equals?$"))
((statement_list . (_) @suspect.swallow .) (#match? @suspect.swallow "^(_ = )?recover\\(\\)$"))

(import_declaration (import_spec) @imported) @import
(import_spec_list (import_spec) @imported @import)
