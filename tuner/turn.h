/* Taking turns on a GPU with other kgen processes, so that none times while another runs. */
#pragma once

#include "backend/device.h"

/* Waits until the device is free. The turn is a locked file
 * in $KGEN_LOCK_DIR, else /tmp, so it also ends with its process. The CPU target takes turns only
 * if that variable is set. */
kgen_status kg_turn_take(const kg_device *device, int *turn);

void kg_turn_end(int turn);
