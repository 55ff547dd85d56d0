# Utils that every language's checks may list under `uses`.
#
# A check's `rule`, `precise` and the `utils` are ast-grep rule objects. `\w` means ASCII only.
# A node is tried if one of its added lines holds one of the `triggers`. A match that also satisfies
# `precise` is shown even when no model can verify it, so that part errs toward silence.

# Lower-case SQL has to look more like SQL, or "select a file from" would be a query.
sql-text:
  regex: |-
    (?x) ^ [\w.(]* ["'`]+ \s* (AND|OR) \s+ [\w.]+ \s* (=|<|>|LIKE\s|IN\s) | ["'`] \s* (
        (SELECT|WITH) \s [\s\S]* \bFROM\s | INSERT \s+ (OR\s\w+\s)? INTO\s | UPDATE \s [\s\S]* \bSET\s
      | DELETE \s+ FROM\s | (DROP|ALTER|TRUNCATE) \s+ TABLE\s | ORDER \s+ BY\s
      | WHERE \s+ [\w.]+ \s* (=|<|>|LIKE\s|IN\s)
      | select \s+ \* \s+ from\s | select \s+ [\w.()*]+ (\s*,\s*[\w.()*]+)* \s+ from \s+ \S+ \s+ where \s+ [\w.]+ \s* (=|<|>|like\s|in\s)
      | insert \s+ into \s+ \w+ \s* (\(|values) | update \s+ \S+ \s+ set \s+ \w+ \s* =
      | delete \s+ from \s+ \S+ \s+ where\s
    )

# A string that ends where a value belongs, with something other than a constant added to it.
sql-value-appended:
  regex: (\w\s*(=|<|>|<=|>=|<>|!=)|\b(LIKE|like)|(VALUES|values)\s*\()\s*(['"]%?)?["'`]\s*\+\s*[a-z_]

# Signs that the author has thought about what goes into the string.
escaped:
  regex: (?i)escape|quote|sanitiz|sanitis|purify|encode|placeholder|bind|\bph\b|\b(int|Number|parseInt|Itoa|FormatInt)\(

outside-input:
  regex: (?i)\b(req|request|r)\.(body|query|params|args|form|data|json|get|post|cookies|headers|files|values|url)|\binput\(|\bargv\b|user_?input|untrusted|\blocation\.(hash|search|href)

constant-name:
  regex: ^(\w+\.)*[A-Z][A-Z0-9_]+$
