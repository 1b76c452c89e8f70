/* Taking turns on a GPU with other kgen processes, so that none times while another runs. */
#pragma once

#include "backend/device.h"

enum { KG_NO_TURN = -1 };

/* Waits until the device is free, and says so the first time. The turn is a locked file
 * in $KGEN_LOCK_DIR, else /tmp, so it also ends with its process. The CPU target takes turns only
 * if that variable is set. */
kgen_status kg_turn_take(const kg_device *device, int *turn);

void kg_turn_end(int turn);
