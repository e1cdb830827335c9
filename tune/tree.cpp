#include "tune/tree.h"

#include <fmt/core.h>
#include <sqlite3.h>
#include <unistd.h>

#include <variant>

#include "difftest/compare.h"
#include "support/error.h"
#include "support/overloaded.h"
#include "support/text.h"

namespace croq::tune {
namespace {

/// "Croq".
constexpr int kApplicationId = 0x43726F71;
constexpr int kBusyMilliseconds = 30'000;

constexpr const char* kTextsTable = "CREATE TABLE texts (hash TEXT PRIMARY KEY, text NOT NULL)";
constexpr const char* kCandidatesTable = R"(CREATE TABLE candidates (
  id INTEGER PRIMARY KEY,
  key TEXT NOT NULL UNIQUE,
  parent INTEGER REFERENCES candidates,
  level TEXT NOT NULL CHECK (level IN ('co', 'native')),
  parameters TEXT NOT NULL,  -- NAME=VALUE, one a line
  setting TEXT NOT NULL,
  origin TEXT NOT NULL,
  note TEXT NOT NULL,
  verdict TEXT NOT NULL CHECK (verdict IN ('dropped', 'verified', 'failed', 'timed')),
  code TEXT NOT NULL,
  reason TEXT NOT NULL,
  milliseconds REAL,
  device TEXT NOT NULL,
  co TEXT NOT NULL REFERENCES texts,
  native TEXT NOT NULL REFERENCES texts,
  recorded TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP))";

/// A table of its own, so that every release can use the same file. An earlier one does not make
/// it.
constexpr const char* kValuesTable = R"(CREATE TABLE IF NOT EXISTS value_checks (
  key TEXT PRIMARY KEY,
  judged_by TEXT NOT NULL,
  agreement TEXT NOT NULL))";

using Value = std::variant<int64_t, double, std::string_view>;

struct Cell {
  std::string text;
  int64_t integer;
  double real;
};
using Row = std::vector<Cell>;

Standing standing_named(std::string_view name) {
  for (const Standing standing : {Standing::Verified, Standing::Failed, Standing::Timed}) {
    if (name_of(standing) == name) return standing;
  }
  return Standing::Dropped;
}

Candidate to_candidate(const Row& row) {
  Parameters parameters;
  for (const std::string_view line : split(row[4].text, '\n')) {
    const size_t equals = line.find('=');
    parameters[std::string(line.substr(0, equals))] = line.substr(equals + 1);
  }
  return {.id = row[0].integer,
          .key = row[1].text,
          .parent = row[2].integer,
          .level = row[3].text == name_of(Level::Native) ? Level::Native : Level::Co,
          .parameters = std::move(parameters),
          .setting = row[5].text,
          .origin = row[6].text,
          .note = row[7].text,
          .standing = standing_named(row[8].text),
          .code = row[9].text,
          .reason = row[10].text,
          .milliseconds = row[11].real,
          .device = row[12].text,
          .judged_by = row[13].text,
          .values = row[14].text};
}

}  // namespace

class Tree::Connection {
 public:
  Connection(std::string path, int flags) : path_(std::move(path)) {
    // A relative path could otherwise be read as ":memory:" or as a URI.
    const std::string name = path_.starts_with('/') ? path_ : "./" + path_;
    sqlite3* handle = nullptr;
    const int status = ::sqlite3_open_v2(name.c_str(), &handle, flags, nullptr);
    handle_.reset(handle);
    check(status);
    ::sqlite3_busy_timeout(handle, kBusyMilliseconds);
  }

  const std::string& path() const { return path_; }

  std::vector<Row> query(std::string_view sql, const std::vector<Value>& values = {}) const {
    sqlite3_stmt* statement = nullptr;
    check(::sqlite3_prepare_v2(handle_.get(), sql.data(), static_cast<int>(sql.size()), &statement,
                               nullptr));
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(statement,
                                                                      ::sqlite3_finalize);
    int place = 0;
    for (const Value& value : values) {
      ++place;
      check(std::visit(
          Overloaded{[&](int64_t number) { return ::sqlite3_bind_int64(statement, place, number); },
                     [&](double number) { return ::sqlite3_bind_double(statement, place, number); },
                     [&](std::string_view text) {
                       return ::sqlite3_bind_text64(statement, place,
                                                    text.empty() ? "" : text.data(), text.size(),
                                                    nullptr, SQLITE_UTF8);
                     }},
          value));
    }
    std::vector<Row> rows;
    while (check(::sqlite3_step(statement)) == SQLITE_ROW) rows.push_back(read_row(statement));
    return rows;
  }

  int64_t number(std::string_view sql) const { return query(sql).at(0).at(0).integer; }

  std::string store(const std::string& text) const {
    std::string hash = fmt::format("{:016x}", difftest::hash_bytes(text));
    query("INSERT OR IGNORE INTO texts VALUES (?, ?)", {hash, text});
    return hash;
  }

  std::vector<Row> candidates(std::string_view clause,
                              const std::vector<Value>& values = {}) const {
    const bool has_checks =
        number("SELECT count(*) FROM sqlite_master WHERE name = 'value_checks'") > 0;
    return query(
        fmt::format("SELECT id, key, parent, level, parameters, setting, origin, note, verdict, "
                    "code, reason, milliseconds, device, {} {}",
                    has_checks
                        ? "judged_by, agreement FROM candidates LEFT JOIN value_checks USING (key)"
                        : "'', '' FROM candidates",
                    clause),
        values);
  }

  /// Makes a change to a candidate and to the record of its values as one.
  void change(const Candidate& candidate, std::string_view sql,
              const std::vector<Value>& values) const {
    query("BEGIN IMMEDIATE");
    try {
      query(sql, values);
      if (::sqlite3_changes(handle_.get()) > 0 && !candidate.judged_by.empty()) {
        query(kValuesTable);
        query("INSERT OR REPLACE INTO value_checks VALUES (?, ?, ?)",
              {candidate.key, candidate.judged_by, candidate.values});
      }
      query("COMMIT");
    } catch (const UsageError&) {
      ::sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
      throw;
    }
  }

 private:
  static Row read_row(sqlite3_stmt* statement) {
    Row row;
    for (int column = 0; column < ::sqlite3_column_count(statement); ++column) {
      Cell& cell = row.emplace_back(Cell{"", ::sqlite3_column_int64(statement, column),
                                         ::sqlite3_column_double(statement, column)});
      const auto* text = reinterpret_cast<const char*>(::sqlite3_column_text(statement, column));
      if (text != nullptr) cell.text.assign(text, ::sqlite3_column_bytes(statement, column));
    }
    return row;
  }

  int check(int status) const {
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return status;
    throw UsageError(fmt::format("cannot use the candidate tree '{}': {}", path_,
                                 ::sqlite3_errmsg(handle_.get())));
  }

  std::string path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, ::sqlite3_close};
};

Tree::Tree(const std::string& path, Mode mode) {
  if (mode == Mode::Existing && ::access(path.c_str(), F_OK) != 0) {
    throw UsageError(fmt::format("there is no candidate tree '{}'; `croq tune` makes one", path));
  }
  connection_ = std::make_unique<Connection>(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
  const Connection& file = *connection_;
  if (mode == Mode::Create) {
    file.query("BEGIN IMMEDIATE");
    if (file.number("SELECT count(*) FROM sqlite_master") == 0) {
      file.query(kTextsTable);
      file.query(kCandidatesTable);
      file.query(fmt::format("PRAGMA application_id = {}", kApplicationId));
      file.query(fmt::format("PRAGMA user_version = {}", kTreeVersion));
    }
    file.query("COMMIT");
  }
  if (file.number("PRAGMA application_id") != kApplicationId) {
    throw UsageError(fmt::format("'{}' is not a candidate tree", path));
  }
  if (const int64_t version = file.number("PRAGMA user_version"); version != kTreeVersion) {
    throw UsageError(
        fmt::format("the candidate tree '{}' has format version {}; this Croq reads {}", path,
                    version, kTreeVersion));
  }
}

Tree::~Tree() = default;

Candidate Tree::add(const Candidate& candidate, const Texts& texts) {
  const std::string co = connection_->store(texts.co);
  const std::string native = connection_->store(texts.native);
  const std::string parameters = joined(to_overrides(candidate.parameters), "\n");
  connection_->change(
      candidate,
      "INSERT INTO candidates (key, parent, level, parameters, setting, origin, note, verdict, "
      "code, reason, milliseconds, device, co, native) VALUES (?, nullif(?, 0), ?, ?, ?, ?, ?, ?, "
      "?, ?, nullif(?, 0), ?, ?, ?) ON CONFLICT (key) DO NOTHING",
      {candidate.key, candidate.parent, name_of(candidate.level), parameters, candidate.setting,
       candidate.origin, candidate.note, name_of(candidate.standing), candidate.code,
       candidate.reason, candidate.milliseconds, candidate.device, co, native});
  return find(candidate.key).value();
}

void Tree::update(const Candidate& candidate) {
  connection_->change(
      candidate,
      "UPDATE candidates SET verdict = ?, code = ?, reason = ?, milliseconds = nullif(?, 0), "
      "device = ? WHERE id = ?",
      {name_of(candidate.standing), candidate.code, candidate.reason, candidate.milliseconds,
       candidate.device, candidate.id});
}

std::vector<Candidate> Tree::all() const {
  std::vector<Candidate> candidates;
  for (const Row& row : connection_->candidates("ORDER BY id")) {
    candidates.push_back(to_candidate(row));
  }
  return candidates;
}

std::optional<Candidate> Tree::find(const std::string& key) const {
  const std::vector<Row> rows = connection_->candidates("WHERE key = ?", {key});
  return rows.empty() ? std::nullopt : std::optional(to_candidate(rows[0]));
}

Candidate Tree::get(int64_t id) const {
  const std::vector<Row> rows = connection_->candidates("WHERE id = ?", {id});
  if (rows.empty())
    throw UsageError(fmt::format("'{}' has no candidate {}", connection_->path(), id));
  return to_candidate(rows[0]);
}

Texts Tree::texts_of(int64_t id) const {
  const std::vector<Row> rows = connection_->query(
      "SELECT a.text, b.text FROM candidates, texts a, texts b "
      "WHERE id = ? AND a.hash = co AND b.hash = native",
      {id});
  if (rows.empty())
    throw UsageError(fmt::format("'{}' has no candidate {}", connection_->path(), id));
  return {rows[0][0].text, rows[0][1].text};
}

std::string_view name_of(Level level) { return level == Level::Co ? "co" : "native"; }

std::string_view name_of(Standing standing) {
  switch (standing) {
    case Standing::Dropped: return "dropped";
    case Standing::Verified: return "verified";
    case Standing::Failed: return "failed";
    case Standing::Timed: return "timed";
  }
  return {};
}

}  // namespace croq::tune
