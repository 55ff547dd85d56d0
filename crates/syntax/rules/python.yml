# The format is described in common.yml.
utils:
  variable:
    any: [{ kind: identifier }, { kind: attribute }, { kind: call }, { kind: subscript }, { kind: tuple }]
    not: { matches: constant-name }
  f-string:
    kind: string
    has: { kind: interpolation, has: { field: expression, not: { matches: constant-name } } }
  built-string:
    any:
      - matches: f-string
      - { kind: concatenated_string, has: { matches: f-string } }
      - kind: binary_operator
        all:
          - has: { field: operator, regex: "^[+%]$" }
          - has: { any: [{ kind: string }, { kind: concatenated_string }], stopBy: { not: { kind: binary_operator } } }
          - has: { matches: variable, stopBy: { not: { kind: binary_operator } } }
      - kind: call
        all:
          - has: { field: function, regex: "[\"']\\)?\\s*\\.format$" }
          - has: { field: arguments, has: { any: [{ matches: variable }, { kind: keyword_argument, has: { field: value, matches: variable } }] } }
  literal:
    any:
      - { kind: string, not: { matches: f-string } }
      - { kind: concatenated_string, not: { has: { matches: f-string } } }
      - { kind: binary_operator, not: { has: { any: [{ matches: variable }, { matches: f-string }], stopBy: { not: { kind: binary_operator } } } } }
      - { any: [{ kind: identifier }, { kind: attribute }], matches: constant-name }
  first-argument:
    nthChild: { position: 1, ofRule: { not: { kind: comment } } }
  takes-a-variable:
    has: { field: arguments, has: { matches: first-argument, not: { matches: literal } } }
  opened:
    kind: call
    has:
      field: function
      regex: ^((io|gzip|codecs|tarfile)\.)?open$|^(sqlite3|psycopg2?|pymysql)\.connect$|^socket\.(socket|create_connection)$|\burlopen$
  # $F is closed, or handed to something that outlives the function.
  looked-after:
    pattern: $F
    kind: identifier
    any:
      - inside: { kind: attribute, regex: '\.(close|detach|__exit__)$' }
      - inside: { any: [{ kind: return_statement }, { kind: yield }, { kind: with_item }, { kind: as_pattern }, { kind: global_statement }, { kind: nonlocal_statement }] }
      - inside: { any: [{ kind: expression_list }, { kind: tuple }, { kind: list }, { kind: pair }, { kind: keyword_argument }] }
      - inside: { kind: assignment, field: right }
      - inside: { kind: argument_list, inside: { kind: call, has: { field: function, regex: '(?i:clos|enter_context|append|add|put|register|wrap)|(^|\.)([A-Z]\w*|cls)$' } } }

checks:
  - id: sql-from-string
    triggers: [SELECT, INSERT, UPDATE, DELETE, WHERE, VALUES, TABLE, "ORDER BY", "AND ", "OR ", "select ", "insert into", "update ", "delete from", "where ", .format(]
    uses: [sql-text, sql-value-appended, escaped, constant-name, variable, f-string, built-string]
    rule:
      all: [{ matches: built-string }, { matches: sql-text }]
    precise:
      not: { matches: escaped }
      any:
        - matches: sql-value-appended
        - regex: (\w\s*(=|<|>|<=|>=|<>|!=)|\b(LIKE|like)|(VALUES|values)\s*\()\s*(['"]%?)?\{([a-z_]|\d*\})
        - has: { field: operator, regex: "%" }
          regex: (\w\s*(=|<|>|<=|>=|<>|!=)|\b(LIKE|like)|(VALUES|values)\s*\()\s*(['"](%%)?)?%(\(\w+\))?s

  - id: shell-from-string
    triggers: [os.system, os.popen, subprocess, shell, getoutput, 'f"', "f'"]
    uses: [escaped, outside-input, constant-name, variable, f-string, built-string, literal, first-argument, takes-a-variable]
    rule:
      kind: call
      any:
        - has: { field: function, regex: '^os\.(system|popen)$|^subprocess\.get(status)?output$|\bcreate_subprocess_shell$' }
        - all:
            - has: { field: function, regex: '\b(run|call|check_call|check_output|Popen)$' }
            - has: { field: arguments, has: { kind: keyword_argument, regex: '^shell\s*=\s*True$' } }
            - not: { has: { field: arguments, has: { kind: list } } }
      matches: takes-a-variable
      not: { regex: '\bshlex\.(quote|join)\(' }
    precise:
      not: { matches: escaped }
      any:
        - matches: outside-input
        - inside: { kind: function_definition, stopBy: end }
          has: { field: arguments, has: { all: [{ matches: first-argument }, { matches: built-string }] } }

  - id: eval
    triggers: [eval(, exec(]
    uses: [outside-input, constant-name, variable, f-string, literal, first-argument, takes-a-variable]
    rule:
      kind: call
      has: { field: function, regex: '^(eval|exec)$' }
      matches: takes-a-variable
    precise:
      any:
        - matches: outside-input
        # A parameter goes straight in, and no namespace shows that running code is the point.
        - pattern: eval($CODE)
          inside: { kind: function_definition, stopBy: end, has: { field: parameters, has: { pattern: $CODE, stopBy: end } } }

  - id: unsafe-deserialisation
    triggers: [.load, unsafe_load, .decode(, Loader]
    uses: [outside-input]
    rule:
      kind: call
      any:
        - has: { field: function, regex: '^(c?[pP]ickle|dill|cloudpickle|marshal)\.loads?$|^jsonpickle\.decode$|^yaml\.unsafe_load(_all)?$' }
          not: { regex: '\.dumps\(' }
        - has: { field: function, regex: '^yaml\.load(_all)?$' }
          not: { regex: '(Safe|Base|Full)\w*Loader' }
    precise:
      any:
        - matches: outside-input
        # The `yaml` of ruamel is safe by default.
        - pattern: yaml.load($TEXT)
          not: { inside: { kind: module, regex: ruamel, stopBy: end } }

  - id: tls-check-off
    triggers: [verify, check_hostname, CERT_NONE, _create_unverified_context, ssl=]
    rule:
      any:
        - { kind: keyword_argument, regex: '^((verify|verify_ssl|ssl_verify|verify_certs|check_hostname|ssl)\s*=\s*False|cert_reqs\s*=.*CERT_NONE.?)$' }
        - { kind: assignment, regex: '^[\w.]+\.((verify|check_hostname)\s*=\s*False|verify_mode\s*=\s*(ssl\.)?CERT_NONE)$' }
        - { kind: attribute, regex: '^ssl\._create_unverified_context$' }
    precise:
      # Under a condition, it is usually an option that the user asked for.
      not:
        inside:
          stopBy: { kind: function_definition }
          any:
            - kind: if_statement
            - kind: conditional_expression
            - follows: { kind: if_statement, regex: '^if .*(?i:verif|secure|cert)', stopBy: end }
      any:
        - regex: CERT_NONE|_create_unverified_context|(?i:session)\.verify\b
        - regex: ^verify\b
          inside: { inside: { kind: call, has: { field: function, regex: '^(requests|httpx)\.|(?i:session|client)\.(get|post|put|patch|delete|head|request)$' } } }

  - id: unescaped-html
    triggers: [mark_safe, Markup, render_template_string, autoescape, Response, make_response, "</"]
    uses: [escaped, outside-input, constant-name, variable, f-string, built-string, literal, first-argument, takes-a-variable]
    rule:
      any:
        - kind: call
          has: { field: function, regex: '\b(mark_safe|Markup|render_template_string)$' }
          matches: takes-a-variable
          not: { matches: escaped }
        - { kind: keyword_argument, regex: '^autoescape\s*=\s*False$' }
        - matches: built-string
          regex: </[a-z]\w*>
          not: { matches: escaped }
          inside:
            any:
              - { kind: argument_list, inside: { kind: call, has: { field: function, regex: '(Response|make_response)$' } } }
              - { kind: return_statement, inside: { kind: decorated_definition, regex: '^@\w+\.(route|get|post)\(', stopBy: end } }
    precise:
      matches: outside-input

  - id: unclosed-resource
    triggers: [open(, .connect(, socket.]
    uses: [opened, looked-after]
    rule:
      any:
        - kind: assignment
          all:
            - has: { field: right, matches: opened }
            - has: { field: left, kind: identifier, pattern: $F }
            - inside: { kind: function_definition, stopBy: end }
            - not: { inside: { kind: function_definition, stopBy: end, has: { matches: looked-after, stopBy: end } } }
        - matches: opened
          any:
            - inside: { kind: attribute, regex: '\)\.(read|readlines?|write)$' }
            - inside: { kind: for_statement, field: right }
            - inside: { kind: argument_list, inside: { kind: call, has: { field: function, regex: '\.(load|dump|safe_load)$' } } }
    precise:
      all:
        - pattern: $F = open($$$)
        - not: { inside: { kind: function_definition, stopBy: end, has: { kind: argument_list, stopBy: end, has: { pattern: $F } } } }

  - id: swallowed-error
    triggers: [except, pass, continue]
    rule:
      kind: except_clause
      # Catching one named kind of error and going on is a decision, not an oversight.
      regex: ^except(\s+(Base)?Exception(\s+as\s+\w+)?)?\s*:\s*(pass|continue|\.\.\.)\s*$
      not: { precedes: { kind: comment } }
    precise:
      regex: ^except\s*:\s*pass

  - id: query-in-loop
    triggers: [.execute(, .objects., .query, .fetch, .find_one(]
    rule:
      kind: call
      any:
        - has: { field: function, regex: '\.objects\.(get|filter|count|exists)$|(?i:session|db)\.query$|\.query\.(get|filter|filter_by)$|\.find_one$' }
        - has: { field: function, regex: '(?i)(cur|cursor|conn|connection|db|session)\.(execute|fetch|fetchrow|fetchval)$' }
          not: { regex: '(?i)\b(create|alter|drop|pragma)\s' }
      inside:
        stopBy: { any: [{ kind: function_definition }, { kind: lambda }] }
        field: body
        any:
          - { kind: for_statement, not: { has: { field: right, any: [{ kind: list }, { kind: tuple }, { regex: '(?i)chunk|batch|retr|attempt' }] } } }
          - any: [{ kind: list_comprehension }, { kind: dictionary_comprehension }, { kind: set_comprehension }, { kind: generator_expression }]
