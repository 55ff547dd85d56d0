# The format is described in common.yml. Go has no `eval`, and its decoders run no code.
utils:
  string:
    any: [{ kind: interpreted_string_literal }, { kind: raw_string_literal }]
  variable:
    any: [{ kind: identifier }, { kind: selector_expression }, { kind: call_expression }, { kind: index_expression }]
    not: { matches: constant-name }
  built-string:
    any:
      - kind: binary_expression
        all:
          - has: { field: operator, regex: '^\+$' }
          - has: { matches: string, stopBy: { not: { kind: binary_expression } } }
          - has: { matches: variable, stopBy: { not: { kind: binary_expression } } }
      - kind: call_expression
        all:
          - has: { field: function, regex: '^fmt\.Sprintf$' }
          - has: { field: arguments, regex: "%[svq]", has: { matches: variable } }
  function:
    any: [{ kind: function_declaration }, { kind: method_declaration }, { kind: func_literal }]
  # $F is closed, or handed to something that outlives the function.
  looked-after:
    pattern: $F
    kind: identifier
    any:
      - inside: { kind: selector_expression, regex: '\.Close$', stopBy: { not: { kind: selector_expression } } }
      - inside: { kind: expression_list, any: [{ inside: { kind: return_statement } }, { follows: { regex: '^:?=$' } }] }
      - inside: { any: [{ kind: literal_element }, { kind: send_statement }, { kind: type_assertion_expression }] }
      - inside: { any: [{ kind: defer_statement }, { kind: go_statement }], stopBy: end }
      - inside: { kind: selector_expression, regex: '\.Body$', inside: { any: [{ kind: expression_list }, { kind: literal_element }] } }
      - inside:
          kind: argument_list
          stopBy: { not: { kind: selector_expression } }
          inside: { has: { field: function, regex: '(?i)close|drain|append|serve|(^|\.)(new|wrap|add|set)', not: { regex: '^(bufio|json|xml|csv|yaml)\.' } } }

checks:
  - id: sql-from-string
    triggers: [SELECT, INSERT, UPDATE, DELETE, WHERE, VALUES, TABLE, "ORDER BY", "AND ", "OR ", "select ", "insert into", "update ", "delete from", "where "]
    uses: [sql-text, sql-value-appended, escaped, constant-name, string, variable, built-string]
    rule:
      all: [{ matches: built-string }, { matches: sql-text }]
    precise:
      not: { matches: escaped }
      any:
        - matches: sql-value-appended
        - { kind: call_expression, regex: '(\w\s*(=|<|>|<=|>=|<>|!=)|\b(LIKE|like)|(VALUES|values)\s*\()\s*(''(%%)?)?%[sv]' }

  - id: shell-from-string
    triggers: ['"-c"', '"/c"', '"/C"', Sprintf(]
    uses: [escaped, constant-name, string, variable, built-string]
    rule:
      kind: call_expression
      all:
        - has: { field: function, regex: '^exec\.Command(Context)?$' }
        - has:
            field: arguments
            regex: '"([\w/]*/)?(sh|bash|zsh|cmd|cmd\.exe)",\s*"[-/][cC]"'
            has: { any: [{ matches: variable }, { matches: built-string }], follows: { regex: '^"[-/][cC]"$', stopBy: { not: { regex: "^,$" } } } }
    precise:
      not: { any: [{ matches: escaped }, { regex: "%q" }] }
      has: { field: arguments, has: { matches: built-string } }

  - id: tls-check-off
    triggers: [InsecureSkipVerify]
    uses: [function]
    rule:
      any: [{ kind: keyed_element }, { kind: assignment_statement }]
      regex: ^[\w.]*InsecureSkipVerify\s*[:=]\s*true$
      not: { inside: { matches: function, regex: 'VerifyPeerCertificate|VerifyConnection', stopBy: end } }
    precise:
      # Under a condition, it is usually an option that the user asked for.
      not:
        inside:
          stopBy: end
          any:
            - kind: if_statement
            - kind: expression_case
            - follows: { kind: if_statement, regex: '^if .*(?i:verif|secure|cert)', stopBy: end }
            - { kind: function_declaration, has: { field: name, regex: '(?i)insecure|skip' } }

  - id: unescaped-html
    triggers: [template., Fprint, "</"]
    uses: [escaped, outside-input, constant-name, string, variable, built-string]
    rule:
      kind: call_expression
      not: { matches: escaped }
      any:
        - all:
            - has: { field: function, regex: '^template\.(HTML|JS|HTMLAttr)$' }
            - has: { field: arguments, has: { any: [{ matches: variable }, { matches: built-string }] } }
        - all:
            - has: { field: function, regex: '^(fmt\.Fprint(f|ln)?|io\.WriteString)$' }
            - has: { field: arguments, regex: '^\((w|rw),[\s\S]*</[a-z]\w*>', has: { not: { nthChild: 1 }, any: [{ matches: variable }, { matches: built-string }] } }
    precise:
      matches: outside-input

  - id: unclosed-resource
    triggers: [os.Open, os.Create, net.Dial, http., .Do(, .Query]
    uses: [function, looked-after]
    rule:
      kind: short_var_declaration
      all:
        - has:
            field: right
            has:
              kind: call_expression
              has: { field: function, regex: '^(os\.(Open|OpenFile|Create|CreateTemp)|net\.Dial(Timeout)?|http\.(Get|Post|PostForm))$|[cC]lient\.Do$|(?i:db|tx|stmt)\.Query(Context)?$' }
        - has: { field: left, regex: ",", has: { nthChild: 1, pattern: $F, not: { regex: '^_$' } } }
        - not: { inside: { matches: function, stopBy: end, has: { matches: looked-after, stopBy: end } } }
    precise:
      all:
        - has: { field: right, regex: '^(os|http)\.' }
        - has: { field: left, has: { nthChild: 1, pattern: $F } }
        - not: { inside: { kind: function_declaration, stopBy: end, has: { field: name, regex: '^main$' } } }
        - not:
            inside:
              matches: function
              stopBy: end
              has:
                pattern: $F
                stopBy: end
                any:
                  - inside: { kind: selector_expression, regex: '\.Fd$' }
                  - inside:
                      kind: argument_list
                      stopBy: { not: { kind: selector_expression } }
                      not: { inside: { has: { field: function, regex: '^(io|ioutil|bufio|json|fmt)\.' } } }

  - id: swallowed-error
    triggers: [err, ", _ "]
    rule:
      any:
        - kind: if_statement
          all:
            - has: { field: condition, regex: '^err != nil$' }
            - has: { field: consequence, regex: '^\{\s*\}$' }
            - not: { has: { field: alternative, regex: '.' } }
        - kind: short_var_declaration
          regex: ^\w+, _ := (os\.(Open|Create|ReadFile)|(io|ioutil)\.ReadAll|http\.(Get|Post)|sql\.Open|\w+\.(Query|Exec|Begin|Prepare)(Context|Tx)?)\(
          not: { any: [{ follows: { kind: comment } }, { precedes: { kind: comment } }] }
    precise:
      kind: if_statement

  - id: query-in-loop
    triggers: [.Query, .Exec, .First(, .Find]
    rule:
      kind: call_expression
      has: { field: function, regex: '(?i:db|tx|conn|pool)\.((Query|QueryRow|Exec)(Context)?|First|Find|FindOne)$' }
      inside:
        stopBy: { kind: func_literal }
        kind: for_statement
        field: body
        not: { any: [{ regex: '^for\s*\{' }, { has: { not: { kind: block }, regex: '(?i)chunk|batch|retr|attempt|migrat' } }] }
