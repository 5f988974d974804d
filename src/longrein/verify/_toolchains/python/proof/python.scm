(function_definition name: (_) @name body: (_) @body) @function
(class_definition name: (_) @name) @scope
(assignment left: (identifier) @name right: (_) @value)
(default_parameter name: (_) @name value: (_) @value)
(typed_default_parameter name: (_) @name value: (_) @value)
((function_definition name: (_) @name) @test (#match? @name "^test"))

(module (_) @statement)
(block (_) @statement)
(elif_clause condition: (_) @expression)
[
  (function_definition) (class_definition) (decorated_definition) (case_clause)
  (import_statement) (import_from_statement) (future_import_statement)
  (pass_statement) (global_statement) (nonlocal_statement) (type_alias_statement)
  (expression_statement (ellipsis))
  (expression_statement (assignment !right))
] @declaration
((expression_statement (_ left: (_) @_name)) @declaration (#eq? @_name "__all__"))
((expression_statement (assignment type: (_) @_type)) @skip (#match? @_type "TypeAlias$"))
((expression_statement (assignment right: (call function: (_) @_maker))) @skip
  (#match? @_maker "(^|\\.)(TypeVar|ParamSpec|TypeVarTuple|NewType)$"))
((expression_statement (call function: (_) @_call)) @declaration (#match? @_call "(^|\\.)assert_never$"))
; A method that is there to be overridden.
((function_definition body: (block (raise_statement) @declaration))
  (#match? @declaration "^raise NotImplementedError"))

(comment) @comment
(assignment ":" @skip)
[(type) (type_parameter) (line_continuation) (expression_statement . [(string) (concatenated_string)] .)] @skip
((if_statement condition: (_) @_when !alternative) @skip
  (#match? @_when "^((\\w+\\.)?TYPE_CHECKING|__name__ == .__main__.)$"))
((if_statement condition: (_) @_when consequence: (_) @skip) (#match? @_when "^(\\w+\\.)?TYPE_CHECKING$"))

(comparison_operator operators: _ @operator)
(boolean_operator operator: _ @operator)
(binary_operator operator: _ @operator)
(augmented_assignment operator: _ @operator)
(if_statement condition: (_) @condition)
(elif_clause condition: (_) @condition)
(while_statement condition: (_) @condition)
(if_clause (_) @condition)
(conditional_expression "if" . (_) @condition)
[
  (expression_statement [(call) (await) (augmented_assignment) (assignment left: [(attribute) (subscript)])])
  (raise_statement) (break_statement) (continue_statement) (delete_statement) (return_statement "return" .)
] @droppable
(return_statement (_) @result)
(assignment left: (identifier) right: (_) @result)
(yield (_) @result)
[(integer) (float)] @number
(string) @string
[(true) (false) (none)] @boolean
[(assert_statement) (if_statement consequence: (block [(raise_statement) (return_statement) (continue_statement)]))] @guard

((function_definition name: (_) @_name body: (block . (return_statement (true)))) @suspect.equal (#eq? @_name "__eq__"))
((except_clause (block . [(pass_statement) (continue_statement) (expression_statement (ellipsis))] .)) @suspect.swallow
  (#match? @suspect.swallow "^except( (Base)?Exception( as \\w+)?)?:"))
((call) @suspect.swallow (#match? @suspect.swallow "^(contextlib\\.)?suppress\\((Base)?Exception\\)$"))

[(import_statement name: (_) @imported) (import_from_statement name: (_) @imported)] @import
