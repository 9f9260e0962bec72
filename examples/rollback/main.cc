// Rollback netcode: each of two worlds hears the other player's input late, guesses meanwhile, and rewinds
// when it guessed wrong. Both must end in the same state, with one saved trophy for each real hit.
#include <algorithm>
#include <array>
#include <cstdio>
#include <utility>
#include <vector>

#include "duel.tide.h"

namespace {

using duel::Input;
using tidepool::Status;

constexpr int kFrames = 600;
constexpr int kLongestDelay = 8;

// What a player presses. It changes every few frames.
Input input_of(int player, int frame) {
  const std::uint32_t mood = tidepool::rand_hash(player, frame / 5);
  return {player, tidepool::rand_float(mood, -1, 1), mood % 3 == 0};
}

class Peer {
 public:
  Peer(duel::Database db, int player) : db_(std::move(db)), player_(player) {}

  const duel::Database& db() const { return db_; }
  int rewinds() const { return rewinds_; }
  int longest_rewind() const { return longest_rewind_; }

  Status advance() {
    // The snapshots are reused, so this allocates nothing once they are warm.
    TIDEPOOL_TRY(db_.snapshot(before(frame_)));
    used_.resize(frame_ + 1);
    used_[frame_] = remote_input(frame_);
    for (const int player : {0, 1})
      TIDEPOOL_TRY(db_.table<Input>().append(player == player_ ? input_of(player, frame_) : used_[frame_]));
    ++frame_;
    return db_.frame().step();
  }

  /// Takes the other player's input up to this frame, and plays again from the first wrong guess.
  Status hear(int frames) {
    int wrong = static_cast<int>(heard_.size());
    while (std::ssize(heard_) < frames)
      heard_.push_back(input_of(1 - player_, static_cast<int>(heard_.size())));
    while (wrong < frame_ && used_[wrong] == remote_input(wrong)) ++wrong;
    if (wrong < frame_) TIDEPOOL_TRY(play_again(wrong));
    // These frames have the real input of both players, so their calls may reach the save.
    return db_.frame().confirm(std::ssize(heard_) - 1);
  }

  /// Saved tables are not rewound, so call this only when every frame so far is confirmed.
  Status save() {
    return db_.transaction([&]() -> Status {
      TIDEPOOL_TRY(db_.table<duel::Result>().upsert({1, frame_, db_.singleton<duel::Duel>().hits}).status());
      return db_.save_world("quick");
    });
  }

  Status load() { return db_.load_world("quick"); }

 private:
  Status play_again(int wrong) {
    ++rewinds_;
    longest_rewind_ = std::max(longest_rewind_, frame_ - wrong);
    TIDEPOOL_TRY(db_.restore(before(wrong)));
    for (const int now = std::exchange(frame_, wrong); frame_ < now;) TIDEPOOL_TRY(advance());
    return {};
  }

  tidepool::Snapshot& before(int frame) { return snapshots_[frame % snapshots_.size()]; }

  // The guess is that the last keys are still held.
  Input remote_input(int frame) const {
    return frame < std::ssize(heard_) ? heard_[frame] : heard_.empty() ? Input{1 - player_} : heard_.back();
  }

  duel::Database db_;
  int player_;
  int frame_ = 0;
  std::vector<Input> heard_;
  std::vector<Input> used_;
  std::array<tidepool::Snapshot, kLongestDelay> snapshots_;
  int rewinds_ = 0;
  int longest_rewind_ = 0;
};

Status play() {
  std::vector<Peer> peers;
  for (const int player : {0, 1}) {
    TIDEPOOL_TRY_VALUE(db, duel::Database::open());
    TIDEPOOL_TRY(db.frame().hold_calls(true));
    Peer& peer = peers.emplace_back(std::move(db), player);
    for (int frame = 0; frame < kFrames; ++frame) {
      TIDEPOOL_TRY(peer.advance());
      TIDEPOOL_TRY(peer.hear(frame + 1 -
                             tidepool::rand_int(tidepool::rand_hash(player + 2, frame / 16), kLongestDelay)));
    }
    TIDEPOOL_TRY(peer.hear(kFrames));
    // The quick save takes back this frame too many.
    TIDEPOOL_TRY(peer.save());
    if (player == 0) TIDEPOOL_TRY(peer.advance());
    if (player == 0) TIDEPOOL_TRY(peer.load());
    const auto hits = peer.db().singleton<duel::Duel>().hits;
    if (std::cmp_not_equal(peer.db().table<duel::Trophy>().size(), hits[0] + hits[1]))
      return {tidepool::Code::conflict, "the save does not have one trophy for each hit"};
    std::printf("player %d: %d rewinds of up to %d frames, hits %d to %d, digest %016llx\n", player,
                peer.rewinds(), peer.longest_rewind(), hits[0], hits[1],
                static_cast<unsigned long long>(peer.db().digest()));
  }
  if (peers[0].db().digest() == peers[1].db().digest()) return {};
  return {tidepool::Code::conflict, "the two worlds ended differently"};
}

}  // namespace

int main() {
  const Status status = play();
  if (!status) std::fprintf(stderr, "error: %s\n", status.message().c_str());
  return status ? 0 : 1;
}
