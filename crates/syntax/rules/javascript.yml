# The format is described in common.yml. These rules serve TypeScript and TSX too, so they name
# only the kinds that all three grammars have.
utils:
  variable:
    any: [{ kind: identifier }, { kind: member_expression }, { kind: call_expression }, { kind: subscript_expression }, { kind: await_expression }]
    not: { matches: constant-name }
  built-string:
    any:
      - kind: template_string
        has: { kind: template_substitution, has: { matches: variable } }
        # A tag, as in sql`…`, gets the values apart from the text.
        not: { inside: { kind: call_expression } }
      - kind: binary_expression
        all:
          - has: { field: operator, regex: '^\+$' }
          - has: { any: [{ kind: string }, { kind: template_string }], stopBy: { not: { kind: binary_expression } } }
          - has: { matches: variable, stopBy: { not: { kind: binary_expression } } }
  computed:
    any: [{ matches: variable }, { matches: built-string }]
  takes-a-variable:
    has: { field: arguments, kind: arguments, has: { nthChild: 1, matches: computed } }
  function:
    any: [{ kind: function_declaration }, { kind: function_expression }, { kind: arrow_function }, { kind: method_definition }]
  # $F is closed, or handed to something that outlives the function.
  looked-after:
    any:
      - { kind: shorthand_property_identifier, pattern: $F }
      - kind: identifier
        pattern: $F
        any:
          - inside: { kind: member_expression, regex: '\.(close|release|end|destroy|createReadStream|createWriteStream)$' }
          - inside: { any: [{ kind: return_statement }, { kind: pair }, { kind: array }, { kind: yield_expression }] }
          - inside: { kind: assignment_expression, field: right }
          - inside: { kind: arguments, inside: { any: [{ kind: new_expression }, { has: { field: function, regex: '(?i)close|release|push|add|set|resolve' } }] } }

checks:
  - id: sql-from-string
    triggers: [SELECT, INSERT, UPDATE, DELETE, WHERE, VALUES, TABLE, "ORDER BY", "AND ", "OR ", "select ", "insert into", "update ", "delete from", "where "]
    uses: [sql-text, sql-value-appended, escaped, constant-name, variable, built-string]
    rule:
      all: [{ matches: built-string }, { matches: sql-text }]
    precise:
      not: { matches: escaped }
      any:
        - matches: sql-value-appended
        - regex: (\w\s*(=|<|>|<=|>=|<>|!=)|\b(LIKE|like)|(VALUES|values)\s*\()\s*(['"]%?)?\$\{\s*[a-z_]

  - id: shell-from-string
    triggers: [exec, spawn, shell, "${"]
    uses: [escaped, outside-input, constant-name, variable, built-string, computed, takes-a-variable, function]
    rule:
      kind: call_expression
      any:
        - has: { field: function, regex: '^((child_process|childProcess|cp|shell|require\([^)]*child_process.\))\.)?exec(Sync|Async)?$' }
        - all:
            - has: { field: function, regex: '\b(spawn|execFile)(Sync)?$' }
            - has: { field: arguments, regex: '\bshell:\s*true' }
      matches: takes-a-variable
      inside: { kind: program, stopBy: end, regex: 'child_process|shelljs' }
    precise:
      not: { any: [{ matches: escaped }, { regex: 'JSON\.stringify' }] }
      any:
        - matches: outside-input
        # Build scripts paste their own constants into commands all the time.
        - inside: { matches: function, stopBy: end }
          has: { field: arguments, has: { nthChild: 1, matches: built-string } }
          any:
            - inside: { all: [{ matches: function }, { matches: outside-input }], stopBy: end }
            - has:
                field: arguments
                has:
                  nthChild: 1
                  has:
                    stopBy: end
                    kind: identifier
                    pattern: $VALUE
                    inside: { matches: function, stopBy: end, has: { field: parameters, has: { pattern: $VALUE, stopBy: end } } }

  - id: eval
    triggers: [eval(, Function(, runIn]
    uses: [outside-input, constant-name, variable, built-string, computed, takes-a-variable, function]
    rule:
      any:
        - kind: call_expression
          has: { field: function, regex: '^((window|globalThis)\.)?eval$|^vm\.runIn\w*Context$' }
          matches: takes-a-variable
        - kind: new_expression
          all:
            - has: { field: constructor, regex: '^Function$' }
            - has: { field: arguments, has: { matches: computed } }
    precise:
      any:
        - matches: outside-input
        - pattern: eval($CODE)
          inside: { matches: function, stopBy: end, has: { field: parameters, has: { pattern: $CODE, stopBy: end } } }

  - id: unsafe-deserialisation
    triggers: [unserialize(, deepDeserialize(]
    uses: [outside-input, constant-name, variable, built-string, computed, takes-a-variable]
    rule:
      kind: call_expression
      has: { field: function, regex: '\b(unserialize|deepDeserialize)$' }
      matches: takes-a-variable
      inside: { kind: program, stopBy: end, regex: 'node-serialize|funcster' }
    precise:
      matches: outside-input

  - id: tls-check-off
    triggers: [rejectUnauthorized, strictSSL, NODE_TLS_REJECT_UNAUTHORIZED]
    rule:
      any: [{ kind: pair }, { kind: assignment_expression }]
      regex: ^[\w.'"\[]*((rejectUnauthorized|strictSSL)['"]?\s*[:=]\s*false|NODE_TLS_REJECT_UNAUTHORIZED['"\]]*\s*[:=]\s*['"]?0['"]?)$
    precise:
      # Under a condition, it is usually an option that the user asked for.
      not:
        inside:
          stopBy: end
          any:
            - any: [{ kind: if_statement }, { kind: ternary_expression }, { kind: binary_expression }, { kind: switch_case }]
            - follows: { kind: if_statement, regex: '^if .*(?i:verif|secure|cert)', stopBy: end }

  - id: unescaped-html
    triggers: [innerHTML, outerHTML, insertAdjacentHTML, document.write, __html, .send(, "</"]
    uses: [escaped, outside-input, constant-name, variable, built-string, computed]
    rule:
      not: { matches: escaped }
      any:
        - any: [{ kind: assignment_expression }, { kind: augmented_assignment_expression }]
          all:
            - has: { field: left, regex: '\.(inner|outer)HTML$' }
            - has: { field: right, matches: computed }
        - kind: pair
          all:
            - has: { field: key, regex: '^__html$' }
            - has: { field: value, matches: computed }
        - kind: call_expression
          all:
            - has: { field: function, regex: '\.insertAdjacentHTML$|^document\.write(ln)?$' }
            - has: { field: arguments, has: { matches: computed } }
        - kind: call_expression
          all:
            - has: { field: function, regex: '^(res|response)\b.*\.(send|write|end)$' }
            - has: { field: arguments, has: { matches: built-string, regex: '</[a-z]\w*>' } }
    precise:
      matches: outside-input

  - id: unclosed-resource
    triggers: [open(, openSync(, .connect(, .getConnection(]
    uses: [function, looked-after]
    rule:
      kind: variable_declarator
      all:
        - inside: { any: [{ kind: lexical_declaration }, { kind: variable_declaration }], not: { regex: '^(await\s+)?using\s' } }
        - has: { field: value, regex: '^(await\s+(fs\w*(\.promises)?\.open|[\w.]*[pP]ool\.(connect|getConnection))|(fs\.)?openSync)\(' }
        - has: { field: name, kind: identifier, pattern: $F }
        - inside: { matches: function, stopBy: end }
        - not: { inside: { matches: function, stopBy: end, has: { matches: looked-after, stopBy: end } } }

  - id: swallowed-error
    triggers: [catch]
    rule:
      any:
        # Leaving out the binding, or calling it `_`, says that the error is not wanted.
        - kind: catch_clause
          all:
            - has: { field: body, regex: '^\{\s*\}' }
            - has: { field: parameter, not: { regex: '^(_|ignore)' } }
        - kind: arguments
          regex: ^\(\s*(\(?[a-z]\w*\)?\s*=>|function\s*\([a-z]\w*\))\s*\{\s*\}\s*\)$
          inside: { kind: call_expression, has: { field: function, regex: '\.catch$' } }

  - id: query-in-loop
    triggers: [.query(, .execute(, .find]
    uses: [function]
    rule:
      kind: call_expression
      has:
        field: function
        regex: (?i:db|pool|client|conn|connection|tx)\.(query|execute)$|\.(findOne|findOneBy|findById|findByPk|findUnique|findFirst|findMany)$
      inside:
        stopBy: { matches: function }
        field: body
        any:
          - any: [{ kind: for_statement }, { kind: for_in_statement }]
            not: { regex: '^for[^{]*(?i:chunk|batch|retr|attempt|migrat)' }
          - matches: function
            inside: { inside: { kind: call_expression, has: { field: function, regex: '\.(map|forEach|flatMap)$' } } }
