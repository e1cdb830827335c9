croq_test(snapshots croq_driver croq_frontend)
