paddle_test(cluster_test SOURCES cluster_test.cpp LIBRARIES paddle_math)
