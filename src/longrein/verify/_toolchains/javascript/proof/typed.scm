(abstract_class_declaration name: (_) @name) @scope @declaration
(public_field_definition name: (_) @name value: (_) @value)
(required_parameter pattern: (identifier) @name value: (_) @value)
(export_statement [(abstract_class_declaration) (internal_module) (enum_declaration)]) @declaration
[(enum_declaration) (expression_statement (internal_module))] @declaration
(enum_assignment name: (_) @name value: (_) @value)

[
  (type_annotation) (type_arguments) (type_parameters) (type_predicate_annotation) (asserts_annotation)
  (type_alias_declaration) (interface_declaration) (ambient_declaration) (function_signature)
  (export_statement [(type_alias_declaration) (interface_declaration) (ambient_declaration) (function_signature)])
] @skip
; No typed test can reach it.
((switch_default) @skip (#match? @skip "(:|satisfies) never\\b|[aA]ssert(Never|Unreachable)\\("))
(as_expression "as" @skip . _ @skip)
(satisfies_expression "satisfies" @skip . _ @skip)
(non_null_expression "!" @skip)
