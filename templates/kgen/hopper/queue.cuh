// Messages of 16 bytes, from one thread of a cluster to every wave of it.
#pragma once

#include "kgen/hopper/pockets.cuh"
#include "kgen/hopper/ring.cuh"

namespace kgen::hopper {

// Each thread has its own copy.
template <typename Message, int depth, int cluster>
class Queue {
    using Slots = Ring<depth, sizeof(Chunk), cluster>;
    Slots writer, reader;

  public:
    static constexpr int bytes = Slots::data_bytes + Slots::barrier_bytes;

    __device__ explicit Queue(u32 address)
        : writer(address, address + Slots::data_bytes), reader(writer) {}

    // By one thread, before publish_barriers.
    __device__ void start() const {
        writer.start(KGEN_THREADS / group_threads * (cluster == 1 ? wave_size : 1));
    }

    // By one thread of each block. Once there is room, the cluster's first block calls make().
    template <typename Make>
    __device__ void send(Make make) {
        writer.claim([&](u32 slot, Barrier landed) {
            if constexpr (cluster == 1) {
                write_chunk(slot, bit_cast<Chunk>(make()));
                landed.arrive();
            } else {
                landed.arrive_and_expect(sizeof(Chunk));
                if (blockIdx.x % cluster == 0)
                    broadcast(slot, landed, bit_cast<Chunk>(make()));
            }
        });
    }

    // The sending thread's last call.
    __device__ void drain() { writer.drain(); }

    // By every thread. The compiler knows that all lanes get the same.
    __device__ Message receive() {
        Chunk message = read_chunk(reader.take());
#pragma unroll
        for (u32 &word : message.items)
            word = wave_read(word, 0);
        // A shuffle orders no reads, so one lane cannot simply release the slot for all.
        if constexpr (cluster == 1) {
            reader.release_by_lane();
        } else {
            yield_to_copies();
            wave_sync();
            reader.release();
        }
        return bit_cast<Message>(message);
    }

  private:
    static __device__ void broadcast(u32 slot, Barrier landed, const Chunk &message) {
#pragma unroll
        for (int rank = 0; rank < cluster; rank++)
            asm volatile("{ .reg .b32 to, landed; mapa.shared::cluster.u32 to, %0, %2;\n"
                         "  mapa.shared::cluster.u32 landed, %1, %2;\n"
                         "  st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32"
                         " [to], {%3, %4, %5, %6}, [landed]; }" ::"r"(slot),
                         "r"(landed.address), "r"(rank), "r"(message.items[0]),
                         "r"(message.items[1]), "r"(message.items[2]), "r"(message.items[3])
                         : "memory");
    }
};

} // namespace kgen::hopper
