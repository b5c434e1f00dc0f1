#include "batch/carries.h"

#include "runtime/device_memory.h"

typedef struct {
    DeviceMemory *before, *after;
} CarriedArray;

struct Carries {
    guint count;
    CarriedArray by_feed[];
};

Carries *carries_new(const Inputs *inputs, const Device *device, GError **error)
{
    Carries *carries = g_malloc0(sizeof *carries + inputs->feeds->len * sizeof(CarriedArray));
    carries->count = inputs->feeds->len;
    FOR_EACH (const Feed, feed, inputs->feeds) {
        if (feed->kind != FEED_CARRIED)
            continue;
        CarriedArray *carry = &carries->by_feed[feed->id];
        const Array *first = feed->link->own;
        if (!(carry->before = device_memory_new(device, first->data, array_bytes(first), error)) ||
            !(carry->after = device_memory_new(device, first->data, array_bytes(first), error))) {
            carries_free(carries);
            return NULL;
        }
    }
    return carries;
}

void carries_free(Carries *carries)
{
    for (CarriedArray *carry = carries->by_feed; carry < carries->by_feed + carries->count; carry++) {
        g_clear_pointer(&carry->before, device_memory_free);
        g_clear_pointer(&carry->after, device_memory_free);
    }
    g_free(carries);
}

bool carries_bind(const Carries *carries, const Lane *lane, GError **error)
{
    FOR_EACH (const Socket, input, lane->variant->sockets) {
        if (!input->feed || input->feed->kind != FEED_CARRIED)
            continue;
        const CarriedArray *carry = &carries->by_feed[input->feed->id];
        const Socket *output = variant_output(lane->variant, input->feed->column->carried);
        if (!instance_bind_device(lane->instance, input->buffer, carry->before->object, error) ||
            !instance_bind_device(lane->instance, output->buffer, carry->after->object, error))
            return false;
    }
    return true;
}

bool carries_advance(Carries *carries, const Lane *lane, GError **error)
{
    FOR_EACH (const Socket, input, lane->variant->sockets) {
        if (!input->feed || input->feed->kind != FEED_CARRIED)
            continue;
        CarriedArray *carry = &carries->by_feed[input->feed->id];
        const Socket *output = variant_output(lane->variant, input->feed->column->carried);
        if (output->is_on_host && !device_memory_read(carry->after, lane_data(lane, output, 0), error))
            return false;
        *carry = (CarriedArray){carry->after, carry->before};
    }
    return true;
}
